package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Waits for futures that fail with a {@link SessionFailure}. An interrupt ends no wait here. */
public final class Futures {

  /** An {@link Error} can cost a wake-up, so no thread sleeps longer without a look of its own. */
  public static final long LONGEST_SLEEP_NANOS = SECONDS.toNanos(1);

  private Futures() {}

  /** Waits until the future is done or the time is up, and keeps the interrupt flag. */
  public static void await(CompletableFuture<?> future, long nanos) {
    long deadline = System.nanoTime() + nanos;
    boolean interrupted = false;
    for (long left = nanos; left > 0 && !future.isDone(); left = deadline - System.nanoTime()) {
      try {
        future.get(left, NANOSECONDS);
      } catch (InterruptedException e) {
        interrupted = true;
      } catch (ExecutionException | TimeoutException e) {
        // The caller looks at the future.
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Pauses for the whole time, whatever wakes or interrupts the thread. */
  public static void sleep(long millis) {
    await(new CompletableFuture<>(), MILLISECONDS.toNanos(millis));
  }

  /** Waits for the result, or throws the {@link SessionFailure}. */
  public static <T extends @Nullable Object> T join(CompletableFuture<T> future) {
    while (!future.isDone()) {
      await(future, LONGEST_SLEEP_NANOS);
    }
    SessionFailure failure = failure(future);
    if (failure != null) {
      throw failure;
    }
    return future.join();
  }

  /** Why the future has failed, if it has. */
  public static @Nullable SessionFailure failure(CompletableFuture<?> future) {
    return future.isCompletedExceptionally()
        ? SessionFailure.of(future.handle((result, error) -> error).join())
        : null;
  }
}
