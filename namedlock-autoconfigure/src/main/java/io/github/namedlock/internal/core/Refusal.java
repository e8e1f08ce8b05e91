package io.github.namedlock.internal.core;

import io.github.namedlock.LockHolder;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Why a lock was not granted.
 *
 * @param holder the id of the session that has it, or 0
 * @param detail the cause in words, unless {@code holder} says it
 */
record Refusal(Reason reason, long holder, String detail, @Nullable Throwable cause) {

  enum Reason {
    BUSY,
    DEADLOCK,
    UNAVAILABLE,
    /** The caller was interrupted or cancelled. */
    ABANDONED
  }

  static final Refusal DEADLOCK =
      new Refusal(
          Reason.DEADLOCK,
          0,
          "its holder is waiting, directly or through others, for a lock that this caller has",
          null);
  static final Refusal ABANDONED = new Refusal(Reason.ABANDONED, 0, "", null);

  static final Refusal SHUT_DOWN = unavailable(SessionFailure.SHUT_DOWN);
  static final Refusal NO_ANSWER =
      new Refusal(Reason.UNAVAILABLE, 0, "the server does not answer", null);
  static final Refusal COMMITTING = busy("its last holder is still committing");

  static Refusal heldBy(long holder) {
    return new Refusal(Reason.BUSY, holder, "another session has it", null);
  }

  /** Called under the monitor. */
  static Refusal heldHere(LocalHold hold) {
    Thread thread = hold.thread();
    String who =
        thread == null ? "this node" : "thread " + Names.quote(thread.getName()) + " of this node";
    return busy("it is held by " + who + " on connection " + hold.serverLock().session().id());
  }

  static Refusal tooManyWaiters(int limit) {
    return busy(
        limit
            + " callers on this node are waiting for it already, the limit of"
            + " namedlock.max-waiters");
  }

  private static Refusal busy(String detail) {
    return new Refusal(Reason.BUSY, 0, detail, null);
  }

  static Refusal unavailable(SessionFailure failure) {
    return new Refusal(Reason.UNAVAILABLE, 0, failure.reason(), failure.getCause());
  }

  /** Tells the listeners. */
  void report(Events events, String name, String label, Duration waited) {
    NamedLockListener.LockEvent event =
        new NamedLockListener.LockEvent(name, label, waited, detail);
    switch (reason) {
      case BUSY -> events.fire(event, NamedLockListener::busy);
      case DEADLOCK -> events.fire(event, NamedLockListener::deadlock);
      case UNAVAILABLE -> events.fire(event, NamedLockListener::unavailable);
      case ABANDONED -> {}
    }
  }

  NamedLockException toException(String name, Duration waited, @Nullable LockHolder by) {
    String lock = Names.quote(name);
    return switch (reason) {
      case BUSY ->
          new NamedLockBusyException(
              "Lock "
                  + lock
                  + " is busy after "
                  + waited.toMillis()
                  + " ms: "
                  + (by == null ? detail : "it is held by " + by)
                  + ". Try again later, or allow a longer timeout.",
              name);
      case DEADLOCK ->
          new NamedLockDeadlockException(
              "Deadlock on lock "
                  + lock
                  + ": "
                  + detail
                  + ". Nothing was rolled back. Name all the locks in one"
                  + " annotation or call, which takes them in a safe order.",
              name);
      case UNAVAILABLE ->
          new NamedLockUnavailableException(
              "Lock " + lock + " is unavailable, so the work did not run: " + detail + ".",
              cause,
              name);
      case ABANDONED ->
          new NamedLockException(
              "Interrupted while waiting for lock " + lock + ", so the work did not run.",
              new InterruptedException(),
              name);
    };
  }
}
