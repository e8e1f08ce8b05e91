package io.github.namedlock.internal.server;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * Completes the futures of answered requests, in the order of their statements, while the next
 * statement can already be in flight. The monitor guards the queue, and one thread at a time
 * delivers.
 */
final class Answers {
  private final LibraryThreads threads;
  private final Deque<List<Runnable>> batches = new ArrayDeque<>();
  private boolean delivering;

  Answers(LibraryThreads threads) {
    this.threads = threads;
  }

  synchronized void add(List<Runnable> batch) {
    batches.add(batch);
  }

  /** {@code here} lets the calling thread deliver the first batch. A worker does the rest. */
  void deliver(boolean here) {
    synchronized (this) {
      if (delivering || batches.isEmpty()) {
        return;
      }
      delivering = true;
    }
    if (!here || deliverBatch()) {
      threads.execute(this::deliverAll);
    }
  }

  /** The answers that may not have been given yet. Giving one twice does no harm. */
  synchronized List<Runnable> undelivered() {
    return batches.stream().flatMap(List::stream).toList();
  }

  private void deliverAll() {
    boolean more;
    do {
      more = deliverBatch();
    } while (more);
  }

  /** Returns whether the caller is still the one who delivers. */
  private boolean deliverBatch() {
    List<Runnable> batch;
    synchronized (this) {
      batch = batches.element();
    }
    batch.forEach(Runnable::run);
    synchronized (this) {
      batches.remove();
      delivering = !batches.isEmpty();
      return delivering;
    }
  }
}
