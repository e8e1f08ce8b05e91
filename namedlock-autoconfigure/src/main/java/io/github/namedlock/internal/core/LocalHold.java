package io.github.namedlock.internal.core;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.ServerLock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One holder's turn with one server lock. It lasts while any call or transaction uses it, and then
 * for {@code holdAtLeast}. The monitor guards the users.
 */
public final class LocalHold {

  final LockRequest.Lock lock;
  final long takenAt = System.nanoTime();
  final List<LockUser> users = new ArrayList<>(1);

  /** Set by the holder's thread before its work starts. */
  volatile long keepUntil = takenAt;

  /** Whether a caller got it. One that was given back during an acquisition is not reported. */
  volatile boolean announced;

  /** Set when it ends, unless the lock is passed on inside this node. */
  volatile @Nullable CompletableFuture<Void> released;

  /** The fencing token that its holder has drawn, or 0. */
  private long token;

  private boolean lossReported;
  private final ServerLock serverLock;
  private volatile @Nullable String revoked;
  private volatile boolean guardOpen;

  LocalHold(ServerLock serverLock, LockRequest.Lock lock, LockUser user) {
    this.serverLock = serverLock;
    this.lock = lock;
    users.add(user);
  }

  /** The lock's own name on the server, or for a permit or a reader one of its slots. */
  public ServerLock serverLock() {
    return serverLock;
  }

  public LockName name() {
    return lock.name();
  }

  /** Whether others can have the lock at the same time, as with a permit or a reader. */
  public boolean isShared() {
    return lock.reads() || lock.kind().hasPermits();
  }

  public boolean isLost() {
    return revoked != null || !serverLock.session().isValid();
  }

  /** It needs no memory, so that a holder can be told even while the heap is full. */
  static @Nullable LocalHold firstLost(List<LocalHold> holds) {
    for (int i = 0; i < holds.size(); i++) {
      if (holds.get(i).isLost()) {
        return holds.get(i);
      }
    }
    return null;
  }

  /** The sessions that have these locks. */
  public static List<LeasedSession> sessions(List<LocalHold> holds) {
    return holds.stream().map(hold -> hold.serverLock.session()).distinct().toList();
  }

  public synchronized long token() {
    return token;
  }

  /** Two threads may draw at once, and its token must never fall. */
  public synchronized void raiseToken(long drawn) {
    token = Math.max(token, drawn);
  }

  /** Makes it lost although its session is well. */
  void revoke(String reason) {
    revoked = reason;
  }

  /** Why it was lost. Call only once it is. */
  public String lossReason() {
    String reason = revoked;
    return reason != null ? reason : serverLock.session().failure().reason();
  }

  /** The last release of these holds that is still on its way, if any is. */
  static @Nullable CompletableFuture<?> pendingRelease(List<LocalHold> holds) {
    for (int i = holds.size() - 1; i >= 0; i--) {
      CompletableFuture<Void> release = holds.get(i).released;
      if (release != null && !release.isDone()) {
        return release;
      }
    }
    return null;
  }

  /** Whether it has ended, and its lock has gone back to the server or is on its way there. */
  public boolean isReleased() {
    return released != null;
  }

  boolean releaseFailed() {
    CompletableFuture<Void> release = released;
    return release != null && release.isCompletedExceptionally();
  }

  /** The thread that may re-enter it. */
  @Nullable Thread thread() {
    for (LockUser user : users) {
      Thread thread = user.thread;
      if (thread != null && !user.ended) {
        return thread;
      }
    }
    return null;
  }

  boolean isInUse() {
    users.removeIf(user -> user.ended);
    return !users.isEmpty();
  }

  /** Whether nothing uses it, and it need not be kept for {@code holdAtLeast}. */
  boolean isOver() {
    return !isInUse() && (keepUntil - System.nanoTime() <= 0 || isLost());
  }

  /** Tells the listeners, once. */
  void reportLoss(Events events, Step step) {
    if (announced && !lossReported) {
      step.later(() -> events.fire(event(), NamedLockListener::lost));
      lossReported = true;
    }
  }

  void reportEnd(Events events, Step step) {
    if (announced) {
      step.later(() -> events.fire(event(), NamedLockListener::released));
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
        "Lock " + name() + " was lost: " + lossReason() + ". " + consequence, name().onServer());
  }

  public NamedLockListener.LockEvent event() {
    return new NamedLockListener.LockEvent(
        name().onServer(),
        lock.label(),
        Duration.ofNanos(System.nanoTime() - takenAt),
        isLost() ? lossReason() : "");
  }
}
