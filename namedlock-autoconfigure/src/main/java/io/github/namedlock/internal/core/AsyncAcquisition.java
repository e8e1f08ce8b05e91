package io.github.namedlock.internal.core;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Drives an {@link Acquisition} that has no thread to wait on: whenever what it awaits is done, and
 * at each tick, which keeps its time. A thread that finds another at it leaves word and goes on.
 */
public final class AsyncAcquisition {

  private final Acquisition acquisition;
  private final CompletableFuture<Boolean> acquired = new CompletableFuture<>();
  private final AtomicBoolean driving = new AtomicBoolean();
  private volatile boolean news;
  private @Nullable CompletableFuture<?> awaited;
  private @Nullable Boolean outcome;

  AsyncAcquisition(Acquisition acquisition) {
    this.acquisition = acquisition;
  }

  /** Says whether it got the locks. It completes on a thread that must not be blocked. */
  public CompletableFuture<Boolean> acquired() {
    return acquired;
  }

  /** Ends the wait. It is too late for that if the locks have just been granted. */
  public void cancel() {
    acquisition.cancel();
    resume();
  }

  void resume() {
    news = true;
    while (news && !acquired.isDone() && driving.compareAndSet(false, true)) {
      try {
        news = false;
        drive();
      } finally {
        driving.set(false);
      }
    }
  }

  private void drive() {
    CompletableFuture<?> next = outcome == null ? acquisition.advance() : null;
    if (next == null) {
      outcome = outcome == null ? acquisition.conclude() : outcome;
      acquired.complete(outcome);
    } else if (next != awaited) {
      awaited = next;
      next.whenComplete((result, error) -> resume());
    }
  }
}
