package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.support.CronTrigger;

/** Stands in front of the application's scheduler, and gives each job its exact due times. */
public final class SchedulerDecorator implements TaskScheduler {

  /** Knows which tasks are jobs. */
  public interface Matcher {
    /** Null for a task that is none. */
    @Nullable TaggingTask match(Runnable task, Timetable timetable);
  }

  private final TaskScheduler scheduler;
  private final Matcher jobs;

  public SchedulerDecorator(TaskScheduler scheduler, Matcher jobs) {
    this.scheduler = scheduler;
    this.jobs = jobs;
  }

  /**
   * The clock of the scheduler that will run a task. Spring's router shows only the system's, but
   * lets a trigger see the real one. A trigger with no next time schedules nothing.
   */
  public static Clock clockOf(TaskScheduler scheduler, Runnable task) {
    AtomicReference<Clock> clock = new AtomicReference<>(scheduler.getClock());
    scheduler.schedule(
        task,
        context -> {
          clock.set(context.getClock());
          return null;
        });
    return requireNonNull(clock.get());
  }

  @Override
  public Clock getClock() {
    return scheduler.getClock();
  }

  @Override
  public @Nullable ScheduledFuture<?> schedule(Runnable task, Trigger trigger) {
    TaggingTask job =
        trigger instanceof CronTrigger cron
            ? jobs.match(task, new Timetable.Cron(cron, getClock().getZone()))
            : null;
    if (job == null) {
      return scheduler.schedule(task, trigger);
    }
    CronRuns runs = new CronRuns(job, trigger);
    job.schedule.future = scheduler.schedule(new TaskStandIn(task, runs::fire), runs);
    return job.schedule.future;
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, Instant startTime) {
    return scheduler.schedule(task, startTime);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Instant startTime, Duration period) {
    return repeat(task, startTime, new Timetable.Periodic(period, false));
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Duration period) {
    return repeat(task, null, new Timetable.Periodic(period, false));
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, Instant startTime, Duration delay) {
    return repeat(task, startTime, new Timetable.Periodic(delay, true));
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, Duration delay) {
    return repeat(task, null, new Timetable.Periodic(delay, true));
  }

  private ScheduledFuture<?> repeat(
      Runnable task, @Nullable Instant startTime, Timetable.Periodic timetable) {
    TaggingTask job = jobs.match(task, timetable);
    if (job == null) {
      return repeatPlainly(task, startTime, timetable);
    }
    Instant first = job.notBeforeSettled(Objects.requireNonNullElse(startTime, Instant.MIN));
    job.schedule.nextDue = first;
    Runnable fire =
        timetable.fixedDelay()
            ? withDelay(job, timetable.period())
            : atRate(job, job.due(first), timetable.period());
    ScheduledFuture<?> future = repeatPlainly(new TaskStandIn(task, fire), first, timetable);
    job.schedule.future = future;
    return future;
  }

  private ScheduledFuture<?> repeatPlainly(
      Runnable task, @Nullable Instant first, Timetable.Periodic timetable) {
    Duration period = timetable.period();
    if (timetable.fixedDelay()) {
      return first == null
          ? scheduler.scheduleWithFixedDelay(task, period)
          : scheduler.scheduleWithFixedDelay(task, first, period);
    }
    return first == null
        ? scheduler.scheduleAtFixedRate(task, period)
        : scheduler.scheduleAtFixedRate(task, first, period);
  }

  /** Due times are counted, not read off the clock, or jitter could put two runs in one period. */
  private static Runnable atRate(TaggingTask job, Due first, Duration period) {
    AtomicLong fired = new AtomicLong();
    return () -> {
      Duration sinceFirst = period.multipliedBy(fired.getAndIncrement());
      Due due = new Due(first.time().plus(sinceFirst), first.nanoTime() + sinceFirst.toNanos());
      job.schedule.nextDue = due.time().plus(period);
      job.fire(due);
    };
  }

  private static Runnable withDelay(TaggingTask job, Duration delay) {
    Clock clock = job.schedule.clock();
    return () -> {
      try {
        job.schedule.nextDue = null;
        job.fire(job.due(clock.instant()));
      } finally {
        job.schedule.nextDue = clock.instant().plus(delay);
      }
    };
  }
}
