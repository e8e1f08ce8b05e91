package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import java.util.LinkedList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Decides when, and on which thread, one session's requests are sent. Those that arrive while a
 * statement is in flight go together in the next one.
 *
 * <p>One thread at a time is the sender. A caller that finds none sends one statement itself, which
 * saves two changes of thread. Whatever is left after that, or after any trouble, falls to the
 * session's own thread. The monitor guards the two lists and is never held during I/O. They are
 * linked lists, because an {@code ArrayDeque} that cannot grow for want of memory loses its
 * content.
 */
@SuppressWarnings("JdkObsolete")
final class Batcher {

  /** A thread cannot sleep for a small enough part of a shorter round trip. */
  private static final long DISTANT_NANOS = MICROSECONDS.toNanos(400);

  /** Fewer answers than this are not worth waking another thread to deliver. */
  private static final int WORTH_A_THREAD = 8;

  private static final int PAUSES_PER_ROUND_TRIP = 16;

  private final LockConnection connection;
  private final SessionState state;
  private final LibraryThreads threads;
  private final Thread ownThread = Thread.currentThread();

  /** A request stays here until it is settled, and its batch is then undelivered for a moment. */
  private final Queue<Batch.Request> queue = new LinkedList<>();

  private final Queue<Batch> undelivered = new LinkedList<>();
  private volatile @Nullable Thread sender;
  private volatile @Nullable Batch inFlight;
  private volatile boolean workerDelivers;

  /** The length of the queue that ends a pause for returning callers. */
  private int wakeAt;

  /** The shortest time that a statement has taken. Heartbeats keep it near the bare distance. */
  private long roundTrip = Long.MAX_VALUE;

  /** The thread that creates it is the session's own, and must go on calling {@link #work}. */
  Batcher(LockConnection connection, SessionState state, LibraryThreads threads) {
    this.connection = connection;
    this.state = state;
    this.threads = threads;
  }

  synchronized CompletableFuture<Void> submit(List<LockCommand> commands) {
    if (!state.isValid()) {
      return CompletableFuture.failedFuture(state.failure());
    }
    if (commands.isEmpty()) {
      return CompletableFuture.completedFuture(null);
    }
    Batch.Request request = new Batch.Request(commands);
    if (queue.size() + 1 == wakeAt) {
      wakeOwnThread();
    }
    // This comes last, so that a request is queued exactly if its future is returned.
    queue.add(request);
    return request.answered;
  }

  /** {@code maySend} says whether the calling thread can afford to send a statement itself. */
  void flush(boolean maySend) {
    Thread next = maySend && !LibraryThreads.isVirtual() ? Thread.currentThread() : ownThread;
    synchronized (this) {
      Batch.Request first = queue.peek();
      if (sender != null || first == null) {
        return;
      }
      next = first.waits() ? ownThread : next;
      sender = next;
    }
    Batch batch = null;
    if (next != ownThread) {
      try {
        batch = StackRoom.exists() ? sendBatch() : null;
        leaveRestToOwnThread();
      } catch (RuntimeException | Error e) {
        sender = ownThread;
        throw e;
      }
    }
    if (sender == ownThread) {
      wakeOwnThread();
    }
    if (batch != null) {
      deliver(batch);
    }
  }

  /** Returns the batch if that has finished it. */
  private @Nullable Batch sendBatch() {
    Batch batch = inFlight;
    if (batch == null) {
      synchronized (this) {
        batch = new Batch(queue, connection, state);
      }
      inFlight = batch;
    }
    if (!batch.advance()) {
      return null;
    }
    synchronized (this) {
      undelivered.add(batch);
      while (!queue.isEmpty() && queue.element().isSettled()) {
        queue.remove();
      }
      inFlight = null;
    }
    return batch;
  }

  /** Leaves what there is to send to the session's own thread, and says whether there is any. */
  private synchronized boolean leaveRestToOwnThread() {
    boolean more = inFlight != null || !queue.isEmpty();
    sender = more ? ownThread : null;
    return more;
  }

  boolean isOwnThread() {
    return Thread.currentThread() == ownThread;
  }

  void wakeOwnThread() {
    LockSupport.unpark(ownThread);
  }

  boolean hasStatementInFlight() {
    return inFlight != null;
  }

  /** Has the session's own thread send one statement, or sleep for up to a tick. Never throws. */
  void work() {
    try {
      if (!state.isValid()) {
        deliverLeftovers();
      } else if (sender == ownThread && leaveRestToOwnThread()) {
        sendAndDeliver();
      } else {
        LockSupport.parkNanos(LibraryThreads.TICK_NANOS);
      }
    } catch (RuntimeException | Error trouble) {
      threads.report(trouble);
      LockSupport.parkNanos(LibraryThreads.TICK_NANOS);
    }
  }

  private void sendAndDeliver() {
    Batch failed = inFlight;
    if (failed != null && failed.hadLocalError()) {
      // The trouble gets time to pass, and an answer that nobody has read gets time to arrive.
      Futures.sleep(20);
    }
    long start = System.nanoTime();
    Batch batch = sendBatch();
    long took = System.nanoTime() - start;
    if (batch == null) {
      return;
    }
    roundTrip = Math.min(roundTrip, took);
    if (batch.size() > 1 && roundTrip > DISTANT_NANOS && roundTrip > took / 2) {
      deliverAndGather(batch);
      leaveRestToOwnThread();
    } else if (workerDelivers) {
      // The worker goes on until no batch is undelivered, so it will find this one.
      leaveRestToOwnThread();
    } else if (batch.size() < WORTH_A_THREAD) {
      // This thread stays the sender meanwhile, so callers that return at once share a statement.
      deliver(batch);
      leaveRestToOwnThread();
    } else if (!leaveRestToOwnThread() || !threads.tryExecute(this::deliverAll)) {
      // Either there is no worker, or nothing is queued and the first caller to return may send.
      deliver(batch);
    }
  }

  /** Waking many callers takes as long as the next statement, so a worker does it meanwhile. */
  private void deliverAll() {
    try {
      for (Batch batch; (batch = nextForWorker()) != null; ) {
        deliver(batch);
      }
    } catch (RuntimeException | Error trouble) {
      workerDelivers = false;
      threads.report(trouble);
    }
  }

  private synchronized @Nullable Batch nextForWorker() {
    workerDelivers = !undelivered.isEmpty();
    return undelivered.peek();
  }

  /**
   * Where a statement's time is mostly distance, a caller that just misses one waits a whole round
   * trip. So the callers just answered get a moment to come back. A pause is repeated only if it
   * saved its newcomers more time than it cost those who were queued.
   */
  private void deliverAndGather(Batch batch) {
    int expected = wakeAfterRequests(batch.size());
    deliver(batch);
    int queued = queued();
    boolean paysOff = true;
    while (paysOff && queued < expected) {
      long start = System.nanoTime();
      LockSupport.parkNanos(roundTrip / PAUSES_PER_ROUND_TRIP);
      int newcomers = queued() - queued;
      paysOff = newcomers * roundTrip > queued * (System.nanoTime() - start);
      queued += newcomers;
    }
    wakeAfterRequests(0);
  }

  private synchronized int wakeAfterRequests(int newcomers) {
    wakeAt = newcomers == 0 ? 0 : queue.size() + newcomers;
    return wakeAt;
  }

  private synchronized int queued() {
    return queue.size();
  }

  private void deliver(Batch batch) {
    batch.deliver();
    synchronized (this) {
      undelivered.remove(batch);
    }
  }

  /** Delivers what a thread in trouble has left. Once the session has ended, all else fails. */
  void deliverLeftovers() {
    List<Batch> batches;
    List<Batch.Request> unanswered;
    synchronized (this) {
      batches = List.copyOf(undelivered);
      unanswered = state.isValid() ? List.of() : List.copyOf(queue);
    }
    batches.forEach(this::deliver);
    unanswered.forEach(request -> request.answered.completeExceptionally(state.failure()));
  }
}
