package io.github.namedlock.internal.core;

import io.github.namedlock.internal.core.WaitingLine.Tried;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.ServerLock;
import io.github.namedlock.internal.server.SlotSearch;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The queue of a lock with permits. Each permit is a slot, which one session has at a time, and
 * that alone keeps the limit. The gate only makes it fair: once the slots are full, nodes queue for
 * the gate, and while one has it the others leave free slots alone.
 */
final class PermitQueue extends LockQueue {

  private final Gate gate;
  private final Slots slots;

  /** Since when each search has found a free slot that it had to leave to the gate's holder. */
  private @Nullable Long roomSince;

  private int fullSearchesInARow;

  PermitQueue(LockName name, LockKind kind, LockClient client, Events events) {
    super(name, kind);
    gate = new Gate(name, client, events);
    slots = new Slots(this, gate, client, events);
  }

  @Override
  List<LocalHold> holds() {
    return slots.holds();
  }

  @Override
  List<LocalHold> releasedHolds() {
    return slots.releasedHolds();
  }

  @Override
  boolean isIdle() {
    return slots.isIdle() && gate.isIdle() && line.first() == null;
  }

  @Override
  void advance(Step step, boolean poll) {
    slots.endHoldsThatAreOver(step, poll);
    SlotSearch answered = slots.readAnswers(step);
    if (answered != null) {
      read(answered, step);
    }
    passOnOrRelease(step);
    gate.advance(line, step, poll);
    if (line.first() == null) {
      slots.forgetSearches();
      roomSince = null;
    } else if ((!gate.isAwaited() || line.hasOverdue() || poll) && slots.maySearch(step)) {
      // A slot that stays free means that the gate's holder is frozen, or has a smaller limit.
      boolean force =
          roomSince != null && System.nanoTime() - roomSince > Gate.LONGEST_PASSING_NANOS;
      slots.searchToTake(countWaiters(), force, step);
    }
  }

  private int countWaiters() {
    return (int) line.stream().limit(kind.permits() + 1).count();
  }

  /** Each slot without a holder goes to a waiter for whom no other is on its way. */
  private void passOnOrRelease(Step step) {
    for (int i = slots.held.size() - 1; i >= 0; i--) {
      HeldSlot slot = slots.held.get(i);
      if (!slot.holds.isEmpty()) {
        continue;
      }
      if (System.nanoTime() - slot.lockedAt > STRETCH_NANOS
          || countWaiters() <= slots.takesOnTheirWay()
          || !giveToNextWaiter(slot, step)) {
        slots.release(slot, step);
      }
    }
  }

  private boolean giveToNextWaiter(HeldSlot slot, Step step) {
    Waiter next = line.first();
    if (next == null || !slot.lock.isUsable()) {
      return false;
    }
    slot.admit(next, step);
    return true;
  }

  private void read(SlotSearch answered, Step step) {
    for (ServerLock granted : answered.granted()) {
      HeldSlot slot = slots.keep(granted);
      if (slot.holds.isEmpty() && !giveToNextWaiter(slot, step)) {
        slots.release(slot, step);
      }
    }
    if (!answered.granted().isEmpty() && gate.turn() != null) {
      // The turn is over. The gate is let go before the node joins again, or it would keep it.
      gate.leave();
      gate.advance(line, step, false);
    }
    boolean full = slots.foundFull(answered);
    boolean blocked = full || !answered.foundGateOpen();
    if (answered.free().isEmpty()) {
      roomSince = null;
    } else if (roomSince == null && blocked) {
      roomSince = System.nanoTime();
    }
    fullSearchesInARow = full ? fullSearchesInARow + 1 : 0;
    if (blocked) {
      refuseOverdue(step);
      Waiter patient = line.lastPatient();
      if (patient != null) {
        gate.join(patient);
      }
    }
    slots.finishSearch(blocked);
  }

  private void refuseOverdue(Step step) {
    Refusal refusal = Refusal.noPermit(kind.permits());
    line.overdue(Tried.ONCE).stream()
        .filter(Waiter::isFirstTry)
        .forEach(firstTry -> firstTry.refuse(refusal, step));
    // A search sees one slot after another, so a single one can count a caller twice.
    if (fullSearchesInARow >= 2) {
      line.refuseOverdue(Tried.TWICE, refusal, step);
    }
  }
}
