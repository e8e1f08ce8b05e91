package io.github.namedlock.internal.core;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Drives an {@link Acquisition} that has no thread to wait on: whenever what it awaits is done, and
 * at each tick, which keeps its time. A thread that finds another at it leaves word and goes on.
 *
 * <p>The outcome is the refusal, or null if it has the locks. It is passed on by a thread that must
 * not be blocked, and again at the next tick if that throws, which a future would swallow.
 */
public final class AsyncAcquisition {

  private final Acquisition acquisition;
  private final Consumer<@Nullable RefusedCall> outcome;
  private final AtomicBoolean driving = new AtomicBoolean();
  private volatile boolean news;
  private volatile boolean finished;
  private @Nullable CompletableFuture<?> awaited;

  AsyncAcquisition(Acquisition acquisition, Consumer<@Nullable RefusedCall> outcome) {
    this.acquisition = acquisition;
    this.outcome = outcome;
  }

  boolean isFinished() {
    return finished;
  }

  /** Ends the wait. It is too late for that if the locks have just been granted. */
  public void cancel() {
    acquisition.cancel();
    resume();
  }

  void resume() {
    news = true;
    while (news && driving.compareAndSet(false, true)) {
      try {
        news = false;
        drive();
      } finally {
        driving.set(false);
      }
    }
  }

  private void drive() {
    if (finished) {
      return;
    }
    CompletableFuture<?> next = acquisition.advance();
    if (next == null) {
      outcome.accept(acquisition.conclude());
      finished = true;
    } else if (next != awaited) {
      awaited = next;
      next.whenComplete((result, error) -> resume());
    }
  }
}
