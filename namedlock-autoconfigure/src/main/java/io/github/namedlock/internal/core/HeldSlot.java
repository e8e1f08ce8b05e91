package io.github.namedlock.internal.core;

import io.github.namedlock.internal.server.ServerLock;
import java.util.Iterator;
import java.util.LinkedList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A slot that this node has, with those who work under it: the holder of a permit, or all the
 * node's readers. The {@code LockTable}'s monitor guards it.
 */
@SuppressWarnings("JdkObsolete")
final class HeldSlot {

  /** A step stops looking for holds that are over after this many that are not. A tick sees all. */
  private static final int HOLDS_PER_STEP = 64;

  final ServerLock lock;
  final long lockedAt = System.nanoTime();

  /** Linked, for the reason that {@link WaitingLine} gives. */
  final List<LocalHold> holds = new LinkedList<>();

  /** The last hold that has ended. Its caller waits for the release, if that follows at once. */
  @Nullable LocalHold lastHold;

  HeldSlot(ServerLock lock) {
    this.lock = lock;
  }

  void admit(Waiter waiter, Step step) {
    LocalHold hold = new LocalHold(lock, waiter.lock, waiter.user);
    holds.add(hold);
    waiter.hold = hold;
    waiter.wake(step);
  }

  void endHoldsThatAreOver(Events events, Step step, boolean all) {
    int inUse = 0;
    for (Iterator<LocalHold> each = holds.iterator(); each.hasNext() && inUse < HOLDS_PER_STEP; ) {
      LocalHold hold = each.next();
      boolean over = hold.isOver();
      if ((over || all) && hold.isLost()) {
        hold.reportLoss(events, step);
      }
      if (over) {
        lastHold = hold;
        each.remove();
        hold.reportEnd(events, step);
      } else if (!all) {
        inUse++;
      }
    }
  }
}
