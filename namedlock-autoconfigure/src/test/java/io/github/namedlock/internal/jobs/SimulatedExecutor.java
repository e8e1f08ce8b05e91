package io.github.namedlock.internal.jobs;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Delayed;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** An executor with one thread, in simulated time. It starts no real thread. */
final class SimulatedExecutor extends ScheduledThreadPoolExecutor {
  private final Supplier<Instant> clock;
  private final BiConsumer<Instant, Runnable> events;
  private Instant busyUntil = Instant.MIN;
  private boolean inTask;

  SimulatedExecutor(Supplier<Instant> clock, BiConsumer<Instant, Runnable> events) {
    super(0);
    this.clock = clock;
    this.events = events;
  }

  /** Keeps the thread busy for this much longer, and returns when it is free again. */
  Instant occupy(Duration time) {
    busyUntil = freeAt().plus(time);
    return busyUntil;
  }

  Instant freeAt() {
    return Collections.max(List.of(busyUntil, clock.get()));
  }

  /** A task takes no real time, so the rest of it sees the time at which it would have gone on. */
  Instant now() {
    return inTask ? freeAt() : clock.get();
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
    return repeat(task, now().plusNanos(unit.toNanos(delay)), due -> null);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(
      Runnable task, long first, long period, TimeUnit unit) {
    return repeat(
        task, now().plusNanos(unit.toNanos(first)), due -> due.plusNanos(unit.toNanos(period)));
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, long first, long delay, TimeUnit unit) {
    return repeat(
        task, now().plusNanos(unit.toNanos(first)), due -> freeAt().plusNanos(unit.toNanos(delay)));
  }

  private ScheduledFuture<?> repeat(Runnable task, Instant due, UnaryOperator<Instant> next) {
    whenFree(
        due,
        () -> {
          inTask = true;
          task.run();
          inTask = false;
          Instant again = next.apply(due);
          if (again != null) {
            repeat(task, again, next);
          }
        });
    return new NeverCancelled();
  }

  private void whenFree(Instant time, Runnable task) {
    events.accept(
        time,
        () -> {
          if (clock.get().isBefore(busyUntil)) {
            whenFree(busyUntil, task);
          } else if (!isShutdown()) {
            task.run();
          }
        });
  }

  private static final class NeverCancelled extends CompletableFuture<Void>
      implements ScheduledFuture<Void> {
    @Override
    public long getDelay(TimeUnit unit) {
      throw new UnsupportedOperationException();
    }

    @Override
    public int compareTo(Delayed other) {
      throw new UnsupportedOperationException();
    }
  }
}
