package io.github.namedlock.internal.core;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.ServerLock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One holder's turn with one lock. It lasts while any section or transaction uses it, and then for
 * {@code holdAtLeast}. Guarded by the monitor, apart from the volatile fields.
 */
public final class LocalHold {
  final ServerLock grant;
  final String label;
  final long takenAt = System.nanoTime();

  /** Its users: open sections, and transactions that it must outlive. */
  final List<LockScope> sections = new ArrayList<>(1);

  /** Says whether the session had the lock until it was released or passed on. */
  final CompletableFuture<Boolean> released = new CompletableFuture<>();

  /** The thread that may re-enter it. */
  @Nullable ThreadLocks owner;

  long keepUntil = takenAt;

  /** Whether a caller got it. One that was given back during an acquisition is not reported. */
  boolean announced;

  private volatile @Nullable String loss;
  private volatile boolean guardOpen;

  LocalHold(ServerLock grant, String label) {
    this.grant = grant;
    this.label = label;
  }

  public ServerLock serverLock() {
    return grant;
  }

  public LockName name() {
    return grant.name();
  }

  public boolean isLost() {
    return loss != null || !grant.channel().isValid();
  }

  /** Tells its users and the listeners, once, that its session has ended. Called inside a step. */
  void noteLoss(Monitor monitor, Events events) {
    if (loss == null) {
      loss = grant.channel().failure().reason();
      sections.forEach(LockScope::lockLost);
      if (announced) {
        monitor.after(() -> events.fire(event(), NamedLockListener::lost));
      }
    }
  }

  /** While a commit guard may still be held, the lock is not passed on without the server. */
  public void setGuardOpen(boolean guardOpen) {
    this.guardOpen = guardOpen;
  }

  boolean isGuardOpen() {
    return guardOpen;
  }

  /** Says that this lock, which must be lost, was lost. */
  public NamedLockLostException lostException(String consequence) {
    return new NamedLockLostException(
        "Lock " + name() + " was lost: " + grant.channel().failure().reason() + ". " + consequence,
        name().onServer());
  }

  public NamedLockListener.LockEvent event() {
    return new NamedLockListener.LockEvent(
        name().onServer(),
        label,
        Duration.ofNanos(System.nanoTime() - takenAt),
        Objects.toString(loss, ""));
  }
}
