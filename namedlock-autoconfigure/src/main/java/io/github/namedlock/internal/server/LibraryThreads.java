package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The library's own threads, started on first use. They inherit no thread-locals, so a caller's
 * transaction or tenant never reaches a lock connection.
 */
public final class LibraryThreads implements Executor, AutoCloseable {
  private final AtomicInteger count = new AtomicInteger();
  private final @Nullable ClassLoader classLoader = Thread.currentThread().getContextClassLoader();

  // After close, work runs on the caller, so that no future is left incomplete.
  private final ThreadPoolExecutor workers =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          30,
          SECONDS,
          new SynchronousQueue<>(),
          this::newThread,
          (work, closed) -> work.run());
  private final ScheduledThreadPoolExecutor timer =
      new ScheduledThreadPoolExecutor(1, this::newThread, new ThreadPoolExecutor.DiscardPolicy());

  public LibraryThreads() {
    timer.setRemoveOnCancelPolicy(true);
  }

  public Thread newThread(Runnable work) {
    Thread thread = new Thread(null, work, "namedlock-" + count.incrementAndGet(), 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(classLoader);
    return thread;
  }

  /** Runs work that may block. */
  @Override
  public void execute(Runnable work) {
    workers.execute(work);
  }

  /** Runs work later on the timer, which also watches the leases: the work must not block. */
  public Future<?> after(long nanos, Runnable work) {
    return timer.schedule(work, nanos, NANOSECONDS);
  }

  /** Repeats work on the timer. The work must not block or throw. */
  void every(long nanos, Runnable work) {
    timer.scheduleWithFixedDelay(work, nanos, nanos, NANOSECONDS);
  }

  /** Whether the current thread is virtual. An interrupt closes the socket that it is using. */
  static boolean isVirtual() {
    return Thread.currentThread().getClass().getName().equals("java.lang.VirtualThread");
  }

  @Override
  public void close() {
    timer.shutdownNow();
    finish(workers);
  }

  /**
   * Lets an executor finish what it has, for a moment, and then interrupts it. An interrupt does
   * not shorten the moment, because a thread that shuts down while it has a lock is sent one.
   */
  public static void finish(ExecutorService executor) {
    executor.shutdown();
    long deadline = System.nanoTime() + Lease.NOTICE.plusSeconds(1).toNanos();
    boolean interrupted = false;
    while (!executor.isTerminated() && deadline - System.nanoTime() > 0) {
      try {
        executor.awaitTermination(deadline - System.nanoTime(), NANOSECONDS);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    executor.shutdownNow();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
