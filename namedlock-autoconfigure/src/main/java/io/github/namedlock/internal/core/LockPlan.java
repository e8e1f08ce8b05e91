package io.github.namedlock.internal.core;

import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.internal.server.LockName;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A call's names, split into those that its thread re-enters and those that it must get. */
public final class LockPlan {

  final List<LocalHold> reentered = new ArrayList<>(0);
  final List<LockRequest.Lock> wanted = new ArrayList<>(1);
  private final LockName first;
  private boolean reentryOnly = true;
  private long lockedAt;

  LockPlan(LockName first) {
    this.first = first;
  }

  static LockPlan allWanted(List<LockRequest.Lock> locks) {
    LockPlan plan = new LockPlan(locks.get(0).name());
    locks.forEach(plan::want);
    return plan;
  }

  private void want(LockRequest.Lock lock) {
    wanted.add(lock);
    addNewLock(System.nanoTime());
  }

  /**
   * Called under the monitor.
   *
   * @param own the holds that the thread has on this name
   * @return the one that it re-enters, or null if it must get the lock
   */
  @Nullable LocalHold add(LockRequest.Lock lock, List<LocalHold> own) {
    for (LocalHold hold : own) {
      if (LockKind.isUpgrade(hold.lock.options(), lock.options())) {
        throw LockKind.upgradeRefusal(lock.name().onServer());
      }
      if (hold.isLost()) {
        throw hold.lostException("It cannot be re-entered: let the outer call end first.");
      }
      boolean inUseByThisThread =
          hold.users.stream().anyMatch(user -> !user.forTransaction && user.thread != null);
      boolean inUseByAsyncWork = hold.users.stream().anyMatch(user -> user.thread == null);
      if (inUseByThisThread || !inUseByAsyncWork || hold.lock.reads()) {
        if (!inUseByThisThread) {
          addNewLock(hold.takenAt);
        }
        reentered.add(hold);
        return hold;
      }
    }
    if (own.size() >= lock.kind().permits()) {
      throw new NamedLockDeadlockException(
          "Deadlock on lock "
              + lock.name()
              + ": asynchronous work still has it, and it will then be kept until"
              + " this thread's transaction ends. Start that work outside the transaction.",
          lock.name().onServer());
    }
    want(lock);
    return null;
  }

  private void addNewLock(long takenAt) {
    if (reentryOnly || takenAt - lockedAt > 0) {
      lockedAt = takenAt;
    }
    reentryOnly = false;
  }

  /** The lock to name in messages. */
  public LockName name() {
    return first;
  }

  /** Whether the thread must get a lock, and so may have to wait. */
  public boolean mayWait() {
    return !wanted.isEmpty();
  }

  /**
   * Whether calls that are still running on this thread have all the locks. It is false for a lock
   * that an earlier call has left with a transaction.
   */
  public boolean isReentryOnly() {
    return reentryOnly;
  }

  /**
   * Unless {@link #isReentryOnly}, the {@link System#nanoTime} before which another holder may have
   * changed the data. For a lock that is still to be got, that is the time of this plan.
   */
  public long lockedAt() {
    return lockedAt;
  }
}
