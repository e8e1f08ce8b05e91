package io.github.namedlock.internal.core;

import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.internal.server.LockName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A call's names, split into those that its thread re-enters and those that it must get. */
public final class LockPlan {
  final List<LocalHold> reentered = new ArrayList<>(0);
  final List<Map.Entry<LockName, String>> wanted = new ArrayList<>(1);

  private final LockName first;
  private boolean reentryOnly = true;
  private long lockedAt;

  /** Called under the monitor. */
  LockPlan(List<Map.Entry<LockName, String>> names, ThreadLocks owner) {
    first = names.get(0).getKey();
    for (Map.Entry<LockName, String> name : names) {
      LocalHold hold = owner.holds.get(name.getKey());
      if (hold == null) {
        wanted.add(name);
      } else {
        reenter(hold);
      }
    }
    if (!wanted.isEmpty()) {
      addNewLock(System.nanoTime());
    }
  }

  private void reenter(LocalHold hold) {
    if (hold.isLost()) {
      throw hold.lostException("It cannot be re-entered: let the outer call end first.");
    }
    boolean keptForTransactionOnly =
        hold.sections.stream().allMatch(section -> section.passive || !section.isAttached());
    if (keptForTransactionOnly) {
      if (!hold.sections.stream().allMatch(LockScope::isAttached)) {
        throw new NamedLockDeadlockException(
            "Deadlock on lock "
                + hold.name()
                + ": asynchronous work still has it, and it will then be kept until"
                + " this thread's transaction ends. Start that work outside the transaction.",
            hold.name().onServer());
      }
      addNewLock(hold.takenAt);
    }
    reentered.add(hold);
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
