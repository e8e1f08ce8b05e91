package io.github.namedlock.internal.core;

import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The queues of all names on this node, and the one monitor that guards them. Every method is a
 * step: it changes state under the monitor, and sends statements, wakes callers and tells listeners
 * after.
 */
final class LockTable {

  /** Who may still wait for a lock. */
  enum Admission {
    ALL,
    /** Only work that is running under a lock, so that it can end. */
    RUNNING_WORK,
    NONE
  }

  private static final double POLLS_PER_TICK = 500;

  private final Object monitor = new Object();
  private final Map<LockName, LockQueue> queues = new HashMap<>();
  private final PollTimes pollTimes = new PollTimes();
  private final LockClient client;
  private final Events events;
  private final int maxWaiters;
  private Admission admission = Admission.ALL;

  LockTable(LockClient client, Events events, int maxWaiters) {
    this.client = client;
    this.events = events;
    this.maxWaiters = maxWaiters;
  }

  /** {@code maySend} says whether this thread can afford to send the statement that it leads to. */
  private void step(boolean maySend, Consumer<Step> change) {
    Step step = new Step(maySend);
    synchronized (monitor) {
      change.accept(step);
      if (!pollTimes.isEmpty() && step.flushed != null && step.flushed == client.current()) {
        // The shared session is about to send, so these polls cost no round trip.
        pollTimes.takeDue(System.nanoTime()).forEach(queue -> advance(queue, step, true));
      }
    }
    step.finish();
  }

  /** Every change to a queue ends here. */
  private void advance(@Nullable LockQueue queue, Step step, boolean poll) {
    if (queue == null) {
      return;
    }
    queue.advance(step, poll);
    for (CompletableFuture<?> answer : step.awaited) {
      step.later(
          () ->
              answer.whenComplete(
                  (result, error) -> step(false, next -> advance(queue, next, false))));
    }
    step.awaited.clear();
    queue.nextPoll().ifPresent(at -> pollTimes.add(queue, at));
    if (queue.isIdle()) {
      queues.remove(queue.name, queue);
    }
  }

  /** Joins the locks that a user's thread has already, and says which of the rest it must get. */
  LockPlan plan(LockUser user, List<LockRequest.Lock> locks) {
    LockPlan plan = new LockPlan(locks.get(0).name());
    step(
        false,
        step -> {
          for (LockRequest.Lock lock : locks) {
            LockQueue queue = queues.get(lock.name());
            LocalHold reentered =
                plan.add(lock, queue == null ? List.of() : holdsOfThisThread(queue, lock));
            if (reentered != null) {
              reentered.users.add(user);
            }
          }
        });
    return plan;
  }

  /** A name of another kind is not re-entered, but refused when it is asked for. */
  private static List<LocalHold> holdsOfThisThread(LockQueue queue, LockRequest.Lock lock) {
    List<LocalHold> own = new ArrayList<>(1);
    for (LocalHold hold : queue.holds()) {
      if (hold.isInUse()
          && hold.thread() == Thread.currentThread()
          && queue.kind.equals(lock.kind())) {
        own.add(hold);
      }
    }
    return own;
  }

  /** Queues the waiters that are new. One that is not {@code patient} gets only a free lock. */
  void enqueue(List<Waiter> waiters, boolean patient, boolean maySend) {
    step(maySend, step -> waiters.forEach(waiter -> enqueue(waiter, patient, step)));
  }

  private void enqueue(Waiter waiter, boolean patient, Step step) {
    if (!waiter.isWaiting()) {
      return;
    }
    LockQueue queue = queueFor(waiter.lock, step);
    if (!admits(waiter)) {
      waiter.refuse(Refusal.SHUT_DOWN, step);
    } else if (!queue.kind.equals(waiter.lock.kind())) {
      waiter.refuse(Refusal.wrongKind(queue.kind, waiter.lock.kind()), step);
    } else if (!waiter.queued && !queue.line.add(waiter, maxWaiters)) {
      waiter.refuse(Refusal.tooManyWaiters(maxWaiters), step);
    } else if (!patient && !waiter.isOverdue()) {
      queue.line.expire(waiter);
    }
    advance(queue, step, false);
  }

  private LockQueue queueFor(LockRequest.Lock lock, Step step) {
    LockQueue queue = queues.get(lock.name());
    if (queue != null && !queue.kind.equals(lock.kind())) {
      // It may only have been left for the next tick to remove.
      advance(queue, step, false);
    }
    return queues.computeIfAbsent(lock.name(), name -> newQueue(name, lock.kind()));
  }

  private LockQueue newQueue(LockName name, LockKind kind) {
    if (kind.readWrite()) {
      return new ReadWriteQueue(name, client, events);
    }
    return kind.hasPermits()
        ? new PermitQueue(name, kind, client, events)
        : new ExclusiveQueue(name, client, events);
  }

  /** Adds a user to holds that another one has. */
  void join(LockUser user, List<LocalHold> holds) {
    step(false, step -> holds.forEach(hold -> hold.users.add(user)));
  }

  /** Takes a user off some of its holds. */
  void giveBack(LockUser user, List<LocalHold> holds) {
    step(
        false,
        step -> {
          for (LocalHold hold : holds) {
            hold.users.remove(user);
            advance(queues.get(hold.name()), step, false);
          }
        });
  }

  /** Has the queues of some names see at once, and not at the next tick, that a user has ended. */
  void userEnded(List<LockRequest.Lock> locks, boolean maySend) {
    step(maySend, step -> locks.forEach(lock -> advance(queues.get(lock.name()), step, false)));
  }

  /** Advances every queue. That ends lingering and lost holds, polls, and mends after an Error. */
  void tick() {
    double share = POLLS_PER_TICK / Math.max(1, client.polled());
    step(
        false,
        step -> {
          // This drops the queues that have been removed. The others are added again below.
          pollTimes.clear();
          for (LockQueue queue : List.copyOf(queues.values())) {
            advance(queue, step, share >= 1 || ThreadLocalRandom.current().nextDouble() < share);
          }
        });
  }

  /** Refuses the waiters that are no longer admitted, now and from now on. */
  void admit(Admission from) {
    step(
        false,
        step -> {
          admission = from;
          for (LockQueue queue : List.copyOf(queues.values())) {
            queue.line.stream()
                .filter(waiter -> !admits(waiter))
                .forEach(waiter -> waiter.refuse(Refusal.SHUT_DOWN, step));
            advance(queue, step, false);
          }
        });
  }

  private boolean admits(Waiter waiter) {
    return admission == Admission.ALL
        || (admission == Admission.RUNNING_WORK && waiter.holdsOtherLocks);
  }

  /** What a look at each queue gives. */
  <T> List<T> read(Function<LockQueue, List<T>> look) {
    List<T> seen = new ArrayList<>();
    step(false, step -> queues.values().forEach(queue -> seen.addAll(look.apply(queue))));
    return seen;
  }
}
