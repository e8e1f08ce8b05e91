package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.core.WaitingLine.Tried;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.ServerLock;
import io.github.namedlock.internal.server.SlotSearch;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The queue of a read/write lock. A writer has the gate, and starts once it has found every slot
 * free. The node's readers share one slot, and each starts once it has found the gate open. If it
 * is not, they queue for it, so that readers and writers of all nodes take turns. On the node
 * itself, callers go in their order of arrival.
 */
final class ReadWriteQueue extends LockQueue {

  private final Gate gate;
  private final Slots slots;

  /** No other node has a reader for as long as this node keeps this grant of the gate. */
  private @Nullable ServerLock drainedUnder;

  ReadWriteQueue(LockName name, LockClient client, Events events) {
    super(name, LockKind.READ_WRITE);
    gate = new Gate(name, client, events);
    slots = new Slots(this, gate, client, events);
  }

  @Override
  List<LocalHold> holds() {
    LocalHold writer = gate.writer();
    return writer == null ? slots.holds() : List.of(writer);
  }

  @Override
  List<LocalHold> releasedHolds() {
    return Stream.concat(gate.releasedHolds().stream(), slots.releasedHolds().stream()).toList();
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
    releaseUnusedSlots(step);
    refuseOverdueForLocalReaders(step);
    Waiter first = line.first();
    if (first != null && (!first.lock.reads() || gate.writer() != null)) {
      gate.join(first);
    }
    gate.advance(line, step, poll);
    admitWriter(step);
    LocalHold writer = gate.writer();
    if (writer != null && line.hasOverdue()) {
      line.refuseOverdue(Tried.ZERO_TIMES, Refusal.heldHere(writer), step);
    }
    gate.refuseOverdueIfBusy(line, step);
    first = line.first();
    if (first == null) {
      slots.forgetSearches();
    } else if (writer == null && !gate.isAwaited()) {
      search(first, step);
    }
  }

  /**
   * The slot that new readers join. An older one is lost, and only waits for its readers to end.
   */
  private @Nullable HeldSlot currentSlot() {
    HeldSlot last = slots.held.isEmpty() ? null : slots.held.get(slots.held.size() - 1);
    return last != null && last.lock.isUsable() ? last : null;
  }

  /** While a search is on its way, its readers may yet need the current slot. */
  private void releaseUnusedSlots(Step step) {
    for (int i = slots.held.size() - 1; i >= 0; i--) {
      HeldSlot slot = slots.held.get(i);
      if (slot.holds.isEmpty() && !(slots.isSearching() && slot == currentSlot())) {
        slots.release(slot, step);
      }
    }
  }

  private void admitWriter(Step step) {
    Waiter first = line.first();
    if (first != null
        && !first.lock.reads()
        && gate.turn() != null
        && gate.turn() == drainedUnder
        && slots.held.isEmpty()
        && !slots.isSearching()) {
      gate.giveTo(first, step);
    }
  }

  private void search(Waiter first, Step step) {
    boolean writersTurn = !first.lock.reads() && gate.turn() != null;
    if ((writersTurn && !slots.held.isEmpty()) || !slots.maySearch(step)) {
      return;
    }
    if (writersTurn) {
      slots.lookAtAll(step);
    } else if (first.lock.reads() && currentSlot() == null) {
      slots.searchToTake(1, false, step);
    } else {
      slots.lookAtGate(step);
    }
  }

  private void read(SlotSearch answered, Step step) {
    boolean open = answered.foundGateOpen();
    for (ServerLock granted : answered.granted()) {
      if (open) {
        slots.keep(granted);
      } else {
        slots.release(granted, null, step);
      }
    }
    Waiter first = line.first();
    boolean blocked;
    if (first == null) {
      blocked = false;
    } else if (!open) {
      blocked = true;
      awaitGate(answered, first, step);
    } else if (first.lock.reads()) {
      blocked = !admitReaders(answered, step);
    } else {
      blocked = !noteDrained(answered, step);
    }
    slots.finishSearch(blocked);
  }

  private void awaitGate(SlotSearch answered, Waiter first, Step step) {
    if (answered.ownGate() != null && answered.ownGate() == gate.turn()) {
      // The server does not know of this turn, so the gate's session has ended.
      gate.leave();
      gate.advance(line, step, false);
    }
    gate.join(first);
  }

  /** Admits the readers at the front of the line. Returns false if no slot is left for them. */
  private boolean admitReaders(SlotSearch answered, Step step) {
    HeldSlot slot = currentSlot();
    if (slot == null && slots.foundFull(answered)) {
      // With the gate, it keeps new readers out until some node's last one has left.
      gate.join(requireNonNull(line.first()));
      line.refuseOverdue(Tried.ONCE, Refusal.NO_READER_SLOT, step);
      return false;
    }
    if (slot != null && gate.writer() == null) {
      for (Waiter next; (next = line.first()) != null && next.lock.reads(); ) {
        slot.admit(next, step);
      }
      gate.leave();
    }
    return true;
  }

  /** Returns false if the writer at the front of the line must go on waiting. */
  private boolean noteDrained(SlotSearch answered, Step step) {
    if (answered.ownGate() == null || answered.covers() < LockKind.READER_SLOTS) {
      // It was sent for readers that have gone since.
      return true;
    }
    if (answered.free().size() + answered.granted().size() < LockKind.READER_SLOTS) {
      refuseOverdueForReaders(Tried.ONCE, step);
      return false;
    }
    drainedUnder = answered.ownGate();
    return true;
  }

  private void refuseOverdueForLocalReaders(Step step) {
    Waiter first = line.first();
    if (first != null
        && !first.lock.reads()
        && line.hasOverdue()
        && slots.held.stream().anyMatch(slot -> !slot.holds.isEmpty())) {
      refuseOverdueForReaders(Tried.ZERO_TIMES, step);
    }
  }

  /** Readers are in the way of writers, and so of those who come after a writer. */
  private void refuseOverdueForReaders(Tried tried, Step step) {
    line.overdue(tried).stream()
        .filter(waiter -> !waiter.lock.reads())
        .forEach(writer -> writer.refuse(Refusal.BEING_READ, step));
    Waiter first = line.first();
    if (first != null && !first.lock.reads() && !first.isOverdue()) {
      line.refuseOverdue(tried, Refusal.WRITER_WAITS, step);
    }
  }
}
