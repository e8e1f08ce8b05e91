package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.internal.core.WaitingLine.Tried;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.ServerLock;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The own name of a lock that has slots. It is an exclusive lock, for which the whole node queues
 * as one waiter, and so makes nodes take turns. The {@code LockTable}'s monitor guards it.
 */
final class Gate {

  /** Nodes pass the gate all the time. One that keeps it longer than this is not merely passing. */
  static final long LONGEST_PASSING_NANOS = MILLISECONDS.toNanos(100);

  /** A second waiter, with no patience, whose refusal is that of some callers. */
  private record BusyCheck(Waiter waiter, List<Waiter> callers) {}

  private final ExclusiveQueue queue;

  /** The node's place in that queue, from {@link #join} until {@link #leave}. */
  private @Nullable Waiter place;

  private long joinedAt;
  private boolean alarmSet;
  private @Nullable BusyCheck busyCheck;

  Gate(LockName name, LockClient client, Events events) {
    queue = new ExclusiveQueue(name, client, events);
  }

  /** Has the node queue for the gate on behalf of a caller, unless it does so already. */
  void join(Waiter caller) {
    if (place == null) {
      LockRequest.Lock gate = new LockRequest.Lock(queue.name, "", LockOptions.defaults());
      joinedAt = System.nanoTime();
      alarmSet = false;
      busyCheck = null;
      place = new Waiter(new LockUser(false), gate, caller.deadline, false);
      place.since = caller.since;
    }
  }

  /** Gives the gate up, or the place in its queue. */
  void leave() {
    if (place != null) {
      place.user.ended = true;
      place = null;
    }
  }

  /** A gate that the server refuses, or that is lost, is left. */
  void advance(WaitingLine callers, Step step, boolean poll) {
    Waiter caller = callers.first();
    if (caller == null) {
      leave();
    } else if (place != null && !place.queued) {
      queue.line.add(place, Integer.MAX_VALUE);
    }
    queue.advance(step, poll);
    Refusal refusal = place == null ? null : place.refusal;
    LocalHold hold = place == null ? null : place.hold;
    if (refusal != null && caller != null) {
      caller.refuse(refusal, step);
    }
    if (refusal != null || (hold != null && hold.isLost())) {
      leave();
    }
  }

  /**
   * While the gate is awaited, tries it once more for overdue callers, and refuses them if it is
   * busy.
   */
  void refuseOverdueIfBusy(WaitingLine callers, Step step) {
    Waiter own = place;
    if (own == null || own.hold != null) {
      return;
    }
    Refusal refusal = busyCheck == null ? null : busyCheck.waiter().refusal;
    if (busyCheck != null && refusal != null) {
      busyCheck.callers().forEach(caller -> caller.refuse(refusal, step));
      busyCheck = null;
      advance(callers, step, false);
    }
    if (busyCheck != null || !isAwaited() || !callers.hasOverdue()) {
      return;
    }
    long untilBusy = joinedAt + LONGEST_PASSING_NANOS - System.nanoTime();
    List<Waiter> due =
        untilBusy <= 0 || callers.isNewestOverdueAFirstTry()
            ? callers.overdue(Tried.ZERO_TIMES).stream()
                .filter(caller -> untilBusy <= 0 || caller.isFirstTry())
                .toList()
            : List.of();
    if (!due.isEmpty()) {
      Waiter impatient = new Waiter(own.user, own.lock, own.deadline, false);
      queue.line.add(impatient, Integer.MAX_VALUE);
      queue.line.expire(impatient);
      busyCheck = new BusyCheck(impatient, due);
      advance(callers, step, false);
    } else if (!alarmSet) {
      step.wakeAfter(untilBusy);
      alarmSet = true;
    }
  }

  /** Whether the node has joined the queue, and its turn has not come. */
  boolean isAwaited() {
    return place != null && place.hold == null;
  }

  /** The gate, while it is the node's turn. */
  @Nullable ServerLock turn() {
    LocalHold hold = place == null ? null : place.hold;
    return hold == null ? null : hold.serverLock();
  }

  /** Ends the node's turn by making the gate a writer's lock. */
  void giveTo(Waiter writer, Step step) {
    leave();
    queue.giveTo(writer, step);
  }

  /** The writer that has it, if any. */
  @Nullable LocalHold writer() {
    for (LocalHold hold : queue.holds()) {
      if (hold.lock.options().mode() == LockMode.WRITE) {
        return hold;
      }
    }
    return null;
  }

  List<LocalHold> releasedHolds() {
    return queue.releasedHolds();
  }

  boolean isIdle() {
    return queue.isIdle();
  }
}
