package io.github.namedlock.support;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeoutException;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** Waiting and other threads, with bounds that only a hang reaches. */
public final class Waits {
  private Waits() {}

  public static void eventually(ThrowingRunnable assertion) {
    Awaitility.await()
        .dontCatchUncaughtExceptions()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10))
        .atMost(Duration.ofSeconds(30))
        .untilAsserted(assertion);
  }

  public static CountDownLatch latch() {
    return new CountDownLatch(1);
  }

  public static void await(CountDownLatch latch) {
    try {
      assertThat(latch.await(30, SECONDS)).as("latch opened").isTrue();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted", e);
    }
  }

  /** For work that takes time, and for showing that something does not happen. */
  public static void sleep(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted", e);
    }
  }

  public static <T> Task<T> inThread(Callable<T> work) {
    return new Task<>(Thread::new, work);
  }

  public static Task<Object> inThread(Runnable work) {
    return inThread(Executors.callable(work));
  }

  /** Runs the work on many threads at once, and gives each its number. */
  public static void inParallel(int threads, IntConsumer work) {
    IntStream.range(0, threads)
        .mapToObj(i -> inThread(() -> work.accept(i)))
        .toList()
        .forEach(Task::result);
  }

  public static Duration since(long nanoTime) {
    return Duration.ofNanos(System.nanoTime() - nanoTime);
  }

  /** Work on a thread of its own. */
  public static final class Task<T> {
    public final Thread thread;
    private final FutureTask<T> future;

    public Task(ThreadFactory threads, Callable<T> work) {
      future = new FutureTask<>(work);
      thread = threads.newThread(future);
      thread.setDaemon(true);
      thread.start();
    }

    public boolean isDone() {
      return future.isDone();
    }

    public T result() {
      Throwable failure = failure();
      if (failure != null) {
        throw new AssertionError("the task failed", failure);
      }
      try {
        return future.get();
      } catch (InterruptedException | ExecutionException e) {
        throw new AssertionError(e);
      }
    }

    /** What it threw, or null. */
    public Throwable failure() {
      try {
        future.get(120, SECONDS);
        return null;
      } catch (ExecutionException e) {
        return e.getCause();
      } catch (InterruptedException | TimeoutException e) {
        throw new AssertionError("the task did not end", e);
      }
    }
  }
}
