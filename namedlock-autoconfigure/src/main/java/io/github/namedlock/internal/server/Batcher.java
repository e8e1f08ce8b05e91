package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides which requests to one session share a statement, and when and on which thread it is sent.
 * Requests that arrive while a statement is in flight go together in the next one.
 *
 * <p>The monitor guards the queue and is never held during I/O. One thread at a time is the driver:
 * it alone sends, and it alone uses {@link #roundTrip}.
 */
final class Batcher {
  static final int MAX_OPS_PER_STATEMENT = 2000;

  /** A thread cannot sleep for a small enough part of a shorter round trip. */
  private static final long DISTANT_NANOS = MICROSECONDS.toNanos(400);

  /** Fewer answers than this are not worth waking another thread to deliver. */
  private static final int WORTH_A_THREAD = 8;

  private static final int PAUSES_PER_ROUND_TRIP = 16;

  /** Runs ops on the session, and returns why that failed, if it did. */
  interface Sender {
    @Nullable SessionFailure send(List<LockCommand> ops);
  }

  private record Request(List<LockCommand> ops, Thread from, CompletableFuture<Void> done) {}

  private final Sender sender;
  private final LibraryThreads threads;
  private final Answers answers;

  private final Deque<Request> queue = new ArrayDeque<>();
  private List<Request> inFlight = List.of();
  private boolean driving;
  private @Nullable Thread gatherer;
  private int wakeAt;
  private @Nullable SessionFailure end;

  /** The shortest time that a statement has taken. Heartbeats keep it near the bare distance. */
  private long roundTrip = Long.MAX_VALUE;

  Batcher(Sender sender, LibraryThreads threads) {
    this.sender = sender;
    this.threads = threads;
    answers = new Answers(threads);
  }

  synchronized CompletableFuture<Void> submit(List<LockCommand> ops) {
    if (end != null) {
      return CompletableFuture.failedFuture(end);
    }
    Request request = new Request(ops, Thread.currentThread(), new CompletableFuture<>());
    queue.add(request);
    if (gatherer != null && queue.size() == wakeAt) {
      LockSupport.unpark(gatherer);
    }
    return request.done();
  }

  /** {@code here} says whether the calling thread can afford to send a statement itself. */
  void flush(boolean here) {
    Request first;
    synchronized (this) {
      first = queue.peek();
      if (driving || first == null) {
        return;
      }
      driving = true;
    }
    boolean anothersWait = LockCommand.waits(first.ops()) && first.from() != Thread.currentThread();
    if (!here || anothersWait || LibraryThreads.isVirtual()) {
      threads.execute(this::drive);
      return;
    }
    // A caller sends one statement at most, so that it never works off other threads' requests.
    sendBatch();
    if (hasMore()) {
      threads.execute(this::drive);
    }
    answers.deliver(true);
  }

  private void drive() {
    boolean more;
    do {
      long start = System.nanoTime();
      int answered = sendBatch();
      long took = System.nanoTime() - start;
      roundTrip = Math.min(roundTrip, took);
      if (answered > 1 && roundTrip > DISTANT_NANOS && roundTrip > took / 2) {
        gather(answered);
      } else if (answered < WORTH_A_THREAD) {
        answers.deliver(true);
      }
      more = hasMore();
      // Waking a batch's callers takes about as long as the server needs for the next batch.
      answers.deliver(!more);
    } while (more);
  }

  /** Gives up the driver's role, unless there is more to send. */
  private synchronized boolean hasMore() {
    driving = !queue.isEmpty();
    return driving;
  }

  /**
   * Where a statement's time is mostly distance, a caller that just misses one waits a whole round
   * trip. So the callers just answered get a moment to come back. A pause is repeated only if it
   * saved its newcomers more time than it cost those who were queued.
   */
  private void gather(int answered) {
    int expected;
    synchronized (this) {
      expected = queue.size() + answered;
      wakeAt = expected;
      gatherer = Thread.currentThread();
    }
    answers.deliver(true);
    int queued = queued();
    boolean paysOff = true;
    while (paysOff && queued < expected) {
      long start = System.nanoTime();
      LockSupport.parkNanos(roundTrip / PAUSES_PER_ROUND_TRIP);
      int newcomers = queued() - queued;
      paysOff = newcomers * roundTrip > queued * (System.nanoTime() - start);
      queued += newcomers;
    }
    synchronized (this) {
      gatherer = null;
    }
  }

  private synchronized int queued() {
    return queue.size();
  }

  /** Sends one batch, queues its answers, and returns the number of its requests. */
  private int sendBatch() {
    List<Request> batch = new ArrayList<>();
    List<LockCommand> ops = new ArrayList<>();
    synchronized (this) {
      while (!queue.isEmpty() && ops.size() < MAX_OPS_PER_STATEMENT) {
        if (!batch.isEmpty()
            && (LockCommand.waits(ops) || LockCommand.waits(queue.element().ops()))) {
          break;
        }
        Request request = queue.remove();
        batch.add(request);
        ops.addAll(request.ops());
      }
      inFlight = batch;
    }
    SessionFailure failure = sender.send(ops);
    List<Runnable> due = new ArrayList<>(batch.size());
    for (Request request : batch) {
      // After a failed batch each request goes alone, so that only the one at fault fails.
      SessionFailure own =
          failure != null && batch.size() > 1 ? sender.send(request.ops()) : failure;
      due.add(
          own == null
              ? () -> request.done().complete(null)
              : () -> request.done().completeExceptionally(own));
    }
    answers.add(due);
    synchronized (this) {
      inFlight = List.of();
    }
    return batch.size();
  }

  /**
   * What was left when the session ended.
   *
   * @param settle completes every open request, also where a delivery is held up
   */
  record Remains(boolean statementInFlight, Runnable settle) {}

  /** Refuses requests from now on. */
  synchronized Remains close(SessionFailure failure) {
    end = failure;
    List<Request> unanswered = Stream.concat(inFlight.stream(), queue.stream()).toList();
    queue.clear();
    return new Remains(
        !inFlight.isEmpty(),
        () -> {
          answers.undelivered().forEach(Runnable::run);
          unanswered.forEach(request -> request.done().completeExceptionally(failure));
        });
  }
}
