package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.TriggerContext;
import org.springframework.scheduling.support.CronTrigger;

/**
 * Stands in front of the application's scheduler, and gives each locked job its exact due times.
 */
final class JobScheduler implements TaskScheduler {
  /** What the scheduler needs from a locked job. */
  interface LockedJob {
    Clock clock();

    Timetable timetable();

    /** How long to put off the first run, so that the node knows the markers by then. */
    Duration untilSettled();

    void setNextDue(@Nullable Instant nextDue);

    void setFuture(@Nullable ScheduledFuture<?> future);

    /** Called on the scheduler's thread when a run is due. */
    void fire(Instant due);
  }

  interface JobFactory {
    /** The job that is to run in place of a task, or null if the task is no locked job. */
    @Nullable LockedJob create(Runnable task, Timetable timetable);
  }

  private final TaskScheduler scheduler;
  private final JobFactory jobs;

  JobScheduler(TaskScheduler scheduler, JobFactory jobs) {
    this.scheduler = scheduler;
    this.jobs = jobs;
  }

  private static Instant notBeforeSettled(LockedJob job, Instant time) {
    return Collections.max(List.of(time, job.clock().instant().plus(job.untilSettled())));
  }

  @Override
  public Clock getClock() {
    return scheduler.getClock();
  }

  @Override
  public @Nullable ScheduledFuture<?> schedule(Runnable task, Trigger trigger) {
    LockedJob job =
        trigger instanceof CronTrigger cron
            ? jobs.create(task, new Timetable.Cron(cron, getClock().getZone()))
            : null;
    if (job == null) {
      return scheduler.schedule(task, trigger);
    }
    CronRuns runs = new CronRuns(job, trigger, notBeforeSettled(job, Instant.MIN));
    ScheduledFuture<?> future = scheduler.schedule(new TaskStandIn(task, runs::fire), runs);
    job.setFuture(future);
    return future;
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, Instant startTime) {
    return scheduler.schedule(task, startTime);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Instant startTime, Duration period) {
    LockedJob job = jobs.create(task, new Timetable.Periodic(period, false));
    return job == null
        ? scheduler.scheduleAtFixedRate(task, startTime, period)
        : atFixedRate(task, job, startTime, period);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Duration period) {
    LockedJob job = jobs.create(task, new Timetable.Periodic(period, false));
    return job == null
        ? scheduler.scheduleAtFixedRate(task, period)
        : atFixedRate(task, job, Instant.MIN, period);
  }

  /** Due times are counted, not read off the clock, or jitter could put two runs in one period. */
  private ScheduledFuture<?> atFixedRate(
      Runnable task, LockedJob job, Instant startTime, Duration period) {
    Instant first = notBeforeSettled(job, startTime);
    AtomicLong fired = new AtomicLong();
    job.setNextDue(first);
    Runnable fire =
        () -> {
          Instant due = first.plus(period.multipliedBy(fired.getAndIncrement()));
          job.setNextDue(due.plus(period));
          job.fire(due);
        };
    ScheduledFuture<?> future =
        scheduler.scheduleAtFixedRate(new TaskStandIn(task, fire), first, period);
    job.setFuture(future);
    return future;
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, Instant startTime, Duration delay) {
    LockedJob job = jobs.create(task, new Timetable.Periodic(delay, true));
    return job == null
        ? scheduler.scheduleWithFixedDelay(task, startTime, delay)
        : withFixedDelay(task, job, startTime, delay);
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, Duration delay) {
    LockedJob job = jobs.create(task, new Timetable.Periodic(delay, true));
    return job == null
        ? scheduler.scheduleWithFixedDelay(task, delay)
        : withFixedDelay(task, job, Instant.MIN, delay);
  }

  private ScheduledFuture<?> withFixedDelay(
      Runnable task, LockedJob job, Instant startTime, Duration delay) {
    Instant first = notBeforeSettled(job, startTime);
    job.setNextDue(first);
    Runnable fire =
        () -> {
          try {
            job.setNextDue(null);
            job.fire(job.clock().instant());
          } finally {
            job.setNextDue(job.clock().instant().plus(delay));
          }
        };
    ScheduledFuture<?> future =
        scheduler.scheduleWithFixedDelay(new TaskStandIn(task, fire), first, delay);
    job.setFuture(future);
    return future;
  }

  /**
   * Remembers each due time until its run fires. A scheduler that starts a thread for each run asks
   * for the next time before that, so there can be two. The monitor guards the queue.
   */
  private static final class CronRuns implements Trigger {
    private final LockedJob job;
    private final Trigger cron;
    private final Instant settled;
    private final Deque<Instant> due = new ArrayDeque<>();
    private @Nullable Instant latest;
    private boolean passedOver;

    CronRuns(LockedJob job, Trigger cron, Instant settled) {
      this.job = job;
      this.cron = cron;
      this.settled = settled;
    }

    @Override
    public synchronized @Nullable Instant nextExecution(TriggerContext context) {
      // Putting the first runs off until the markers are known must not cost any of them.
      boolean putOff = latest != null && latest.isBefore(settled);
      Instant next =
          putOff ? job.timetable().nextDue(requireNonNull(latest)) : cron.nextExecution(context);
      latest = next;
      job.setNextDue(next);
      if (next == null) {
        return null;
      }
      due.add(next);
      return next.isBefore(settled) ? settled : next;
    }

    void fire() {
      Instant run = take();
      if (run != null) {
        job.fire(run);
      }
    }

    /** The latest run that is due. If one that it passes over fires after all, that gets none. */
    private synchronized @Nullable Instant take() {
      Instant now = job.clock().instant();
      boolean straggler =
          passedOver && !due.isEmpty() && due.element().isAfter(now.plusMillis(250));
      Instant run = straggler ? null : due.poll();
      passedOver = false;
      while (!due.isEmpty() && !due.element().isAfter(now)) {
        run = due.remove();
        passedOver = true;
      }
      return run;
    }
  }
}
