package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A call that did not get its locks: which one was in the way, why, and after how long. */
public final class RefusedCall {

  private final Refusal why;
  private final NamedLockListener.LockEvent event;

  /** Null if no server has said how to spell the name. */
  private final @Nullable LockName lock;

  private final LockClient client;

  RefusedCall(
      Refusal why, NamedLockListener.LockEvent event, @Nullable LockName lock, LockClient client) {
    this.why = why;
    this.event = event;
    this.lock = lock;
    this.client = client;
  }

  /**
   * {@code busy}, {@code deadlock}, {@code unavailable}, {@code wrong_kind} or {@code abandoned}.
   */
  public String outcome() {
    return why.reason().name().toLowerCase(Locale.ROOT);
  }

  public boolean wasBusy() {
    return why.reason() == Refusal.Reason.BUSY;
  }

  void report(Events events) {
    switch (why.reason()) {
      case BUSY -> events.fire(event, NamedLockListener::busy);
      case DEADLOCK -> events.fire(event, NamedLockListener::deadlock);
      case UNAVAILABLE -> events.fire(event, NamedLockListener::unavailable);
      case WRONG_KIND, ABANDONED -> {}
    }
  }

  /** Naming a holder for the first time asks the server, and blocks. */
  public NamedLockException toException() {
    String name = event.name();
    String quoted = Names.quote(name);
    return switch (why.reason()) {
      case BUSY ->
          new NamedLockBusyException(
              "Lock "
                  + quoted
                  + " is busy after "
                  + event.duration().toMillis()
                  + " ms: "
                  + holder()
                  + ". Try again later, or allow a longer timeout.",
              name);
      case DEADLOCK ->
          new NamedLockDeadlockException(
              "Deadlock on lock "
                  + quoted
                  + ": "
                  + why.detail()
                  + ". Nothing was rolled back. Name all the locks in one annotation or call, which"
                  + " takes them in a safe order.",
              name);
      case UNAVAILABLE ->
          new NamedLockUnavailableException(
              "Lock " + quoted + " is unavailable, so the work did not run: " + why.detail() + ".",
              why.cause(),
              name);
      case WRONG_KIND ->
          new NamedLockException(
              "Lock " + quoted + " " + why.detail() + ". Use one kind for one name.", null, name);
      case ABANDONED ->
          new NamedLockException(
              "Interrupted while waiting for lock " + quoted + ", so the work did not run.",
              new InterruptedException(),
              name);
    };
  }

  private String holder() {
    try {
      long id =
          why.equals(Refusal.COMMITTING)
              ? client.holderIds(spelling -> List.of(requireNonNull(lock).guard())).get(0)
              : why.holder();
      return id == 0 ? why.detail() : "it is held by " + client.describe(id);
    } catch (SessionFailure unknown) {
      return why.detail();
    }
  }
}
