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
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.TriggerContext;
import org.springframework.scheduling.support.CronTrigger;

/**
 * Stands in front of the application's scheduler, and gives each locked job its exact due times.
 */
final class JobScheduler implements TaskScheduler {
  private final TaskScheduler scheduler;
  private final JobFinder finder;
  private final Supplier<Jobs> jobs;

  JobScheduler(TaskScheduler scheduler, JobFinder finder, Supplier<Jobs> jobs) {
    this.scheduler = scheduler;
    this.finder = finder;
    this.jobs = jobs;
  }

  private @Nullable ScheduledJob job(Runnable task, Timetable timetable) {
    ScheduledJob.Target target = finder.match(task, timetable);
    if (target == null) {
      return null;
    }
    Clock clock = clockOf(task);
    ScheduledJob job =
        new ScheduledJob(jobs.get(), target, timetable.in(clock.getZone()), scheduler, clock, task);
    jobs.get().add(job);
    return job;
  }

  /**
   * The clock of the scheduler that will run a task. Spring's router shows only the system's, but
   * lets a trigger see the real one. A trigger with no next time schedules nothing.
   */
  private Clock clockOf(Runnable task) {
    AtomicReference<Clock> clock = new AtomicReference<>(getClock());
    scheduler.schedule(
        task,
        context -> {
          clock.set(context.getClock());
          return null;
        });
    return requireNonNull(clock.get());
  }

  private Instant notBeforeSettled(ScheduledJob job, Instant time) {
    return Collections.max(List.of(time, job.clock().instant().plus(jobs.get().untilSettled())));
  }

  @Override
  public Clock getClock() {
    return scheduler.getClock();
  }

  @Override
  public @Nullable ScheduledFuture<?> schedule(Runnable task, Trigger trigger) {
    ScheduledJob job =
        trigger instanceof CronTrigger cron
            ? job(task, new Timetable.Cron(cron, getClock().getZone()))
            : null;
    if (job == null) {
      return scheduler.schedule(task, trigger);
    }
    CronRuns runs = new CronRuns(job, trigger, notBeforeSettled(job, Instant.MIN));
    ScheduledFuture<?> future = scheduler.schedule(job.inPlaceOfTask(runs::fire), runs);
    job.setFuture(future);
    return future;
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, Instant startTime) {
    return scheduler.schedule(task, startTime);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Instant startTime, Duration period) {
    ScheduledJob job = job(task, new Timetable.Periodic(period, false));
    return job == null
        ? scheduler.scheduleAtFixedRate(task, startTime, period)
        : atFixedRate(job, startTime, period);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Duration period) {
    ScheduledJob job = job(task, new Timetable.Periodic(period, false));
    return job == null
        ? scheduler.scheduleAtFixedRate(task, period)
        : atFixedRate(job, Instant.MIN, period);
  }

  /** Due times are counted, not read off the clock, or jitter could put two runs in one period. */
  private ScheduledFuture<?> atFixedRate(ScheduledJob job, Instant startTime, Duration period) {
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
        scheduler.scheduleAtFixedRate(job.inPlaceOfTask(fire), first, period);
    job.setFuture(future);
    return future;
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, Instant startTime, Duration delay) {
    ScheduledJob job = job(task, new Timetable.Periodic(delay, true));
    return job == null
        ? scheduler.scheduleWithFixedDelay(task, startTime, delay)
        : withFixedDelay(job, startTime, delay);
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, Duration delay) {
    ScheduledJob job = job(task, new Timetable.Periodic(delay, true));
    return job == null
        ? scheduler.scheduleWithFixedDelay(task, delay)
        : withFixedDelay(job, Instant.MIN, delay);
  }

  private ScheduledFuture<?> withFixedDelay(ScheduledJob job, Instant startTime, Duration delay) {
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
        scheduler.scheduleWithFixedDelay(job.inPlaceOfTask(fire), first, delay);
    job.setFuture(future);
    return future;
  }

  /**
   * Remembers each due time until its run fires. A scheduler that starts a thread for each run asks
   * for the next time before that, so there can be two. The monitor guards the queue.
   */
  private static final class CronRuns implements Trigger {
    private final ScheduledJob job;
    private final Trigger cron;
    private final Instant settled;
    private final Deque<Instant> due = new ArrayDeque<>();
    private @Nullable Instant latest;
    private boolean passedOver;

    CronRuns(ScheduledJob job, Trigger cron, Instant settled) {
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
