package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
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

  /** Nodes pass the gate all the time, so it must be in the way for this long to count as busy. */
  static final long PASSAGE_NANOS = MILLISECONDS.toNanos(100);

  private final ExclusiveQueue queue;

  /** The node's place in that queue, from {@link #join} until {@link #leave}. */
  private @Nullable Waiter node;

  private long joinedAt;

  Gate(LockName name, LockClient client, Events events) {
    queue = new ExclusiveQueue(name, client, events);
  }

  /** Has the node queue for the gate on behalf of a caller, unless it does so already. */
  void join(Waiter caller) {
    if (node == null) {
      LockRequest.Lock gate = new LockRequest.Lock(queue.name, "", LockOptions.defaults());
      Waiter next = new Waiter(new LockUser(false), gate, caller.deadline, false);
      joinedAt = System.nanoTime();
      node = next;
    }
  }

  /** Gives the gate up, or the place in its queue. */
  void leave() {
    if (node != null) {
      node.user.ended = true;
      node = null;
    }
  }

  /** A gate that the server refuses, or that is lost, is left. */
  void advance(WaitingLine callers, Step step, boolean poll) {
    Waiter caller = callers.first();
    if (caller == null) {
      leave();
    } else if (node != null && !node.queued) {
      queue.line.add(node, Integer.MAX_VALUE);
    }
    queue.advance(step, poll);
    Refusal refusal = node == null ? null : node.refusal;
    LocalHold hold = node == null ? null : node.hold;
    if (refusal != null && caller != null) {
      caller.refuse(refusal, step);
    }
    if (refusal != null || (hold != null && hold.isLost())) {
      leave();
    }
  }

  /** Whether the node has joined the queue, and its turn has not come. */
  boolean isAwaited() {
    return node != null && node.hold == null;
  }

  boolean isAwaitedForLong() {
    return isAwaited() && System.nanoTime() - joinedAt > PASSAGE_NANOS;
  }

  /** The gate, while it is the node's turn. */
  @Nullable ServerLock turn() {
    LocalHold hold = node == null ? null : node.hold;
    return hold == null ? null : hold.serverLock();
  }

  /** Ends the node's turn by making the gate a writer's lock. */
  void giveTo(Waiter writer, Step step) {
    Waiter ended = requireNonNull(node);
    node = null;
    ended.user.ended = true;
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
