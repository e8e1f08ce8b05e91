package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;

/**
 * Runs work that may block for good, such as a listener or a log appender, in order and on a thread
 * of its own. Whoever hands the work in never waits for it.
 */
public final class SerialExecutor {

  /** How much work can be waiting. */
  public static final int BACKLOG = 10_000;

  private final ThreadPoolExecutor executor;

  public SerialExecutor(ThreadFactory threads) {
    executor =
        new ThreadPoolExecutor(1, 1, 2, SECONDS, new LinkedBlockingQueue<>(BACKLOG), threads);
    executor.allowCoreThreadTimeOut(true);
  }

  /** Returns false, and drops the work, if the backlog is full. */
  public boolean offer(Runnable work) {
    StackRoom.require();
    boolean accepted = executor.getQueue().offer(work);
    resume();
    return accepted;
  }

  /** Waits for the work that has been handed in, for two seconds at most. */
  public void awaitBacklog() {
    CompletableFuture<Void> reached = new CompletableFuture<>();
    if ((executor.getPoolSize() > 0 || !executor.getQueue().isEmpty())
        && offer(() -> reached.complete(null))) {
      Futures.await(reached, SECONDS.toNanos(2));
    }
  }

  /** Gives the work that is waiting a moment, and then interrupts it. */
  public void close() {
    awaitBacklog();
    executor.shutdownNow();
  }

  /** Starts the thread if there is work for it. Where none can be started, the work waits. */
  public void resume() {
    try {
      if (!executor.getQueue().isEmpty()) {
        executor.prestartCoreThread();
      }
    } catch (OutOfMemoryError noThread) {
      // The timer tries again.
    }
  }
}
