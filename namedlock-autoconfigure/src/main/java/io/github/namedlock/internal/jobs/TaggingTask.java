package io.github.namedlock.internal.jobs;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.namedlock.RunOutcome;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.TaskScheduler;

/**
 * A scheduler's task that is a job. It calls the task under a {@link RunTag} whenever a run is due.
 * A run that has to wait, for the server or for the previous run's last moment, waits off the
 * scheduler's thread and is handed back to the scheduler for another try.
 */
public final class TaggingTask {

  private static final Duration OUTAGE_LIMIT = Duration.ofMinutes(5);

  /** Nodes with different clocks fire different runs at the same instant, and neither is lost. */
  private static final Duration OVERLAP_GRACE = Duration.ofMillis(500);

  /** Each try passes through the application's outer advice again, so they are spaced. */
  private static final long RETRY_NANOS = MILLISECONDS.toNanos(100);

  private record Waiting(DueRun run, Runnable skip, long retryAt, long giveUpAt) {}

  private final JobRegistry registry;
  private final TaskScheduler scheduler;
  private final Runnable task;
  private final List<Schedule> candidates;
  private final List<Job> jobs;
  private final boolean certain;
  private final AtomicReference<@Nullable Waiting> waiting = new AtomicReference<>();

  final Schedule schedule;

  /**
   * @param schedule the one that it most likely is, on which its state is shown
   * @param candidates all that it can be. Of one job's, the first counts
   * @param certain false if it may also be a task that is no job at all
   */
  public TaggingTask(
      JobRegistry registry,
      TaskScheduler scheduler,
      Runnable task,
      Schedule schedule,
      List<Schedule> candidates,
      boolean certain) {
    this.registry = registry;
    this.scheduler = scheduler;
    this.task = task;
    this.candidates = candidates;
    this.certain = certain;
    jobs = candidates.stream().map(Schedule::job).toList();
    this.schedule = schedule;
    schedule.scheduler = this::submit;
  }

  /** A start time, put off until the node knows the markers. */
  Instant notBeforeSettled(Instant time) {
    return Collections.max(List.of(time, schedule.clock().instant().plus(registry.untilSettled())));
  }

  /** A due time, with what the steady clock shows at that time. */
  Due due(Instant time) {
    long ahead = NANOSECONDS.convert(Duration.between(schedule.clock().instant(), time));
    return new Due(time, registry.node.nanoTime() + ahead);
  }

  /** Called on the scheduler's thread when a run is due. */
  void fire(Due due) {
    giveUp(waiting.getAndSet(null));
    schedule.runFellDue();
    call(
        new DueRun(
            registry,
            due,
            DueRun.Cause.SCHEDULE,
            job -> List.of(candidates.get(jobs.indexOf(job)))));
  }

  /** Each try has a tag of its own, so that it cannot continue what an earlier one has done. */
  private void call(DueRun run) {
    Job job = schedule.job();
    if (certain && registry.claims && registry.settledSession() == null) {
      // Nothing could be claimed, so the application's advice is not troubled.
      await(
          run,
          true,
          () -> run.skipped(job, RunClaimer.wholeRun(job), RunOutcome.UNAVAILABLE, null));
      return;
    }
    schedule.calls.incrementAndGet();
    try {
      new RunTag(run, jobs, certain ? job : null, claimers -> awaitIfNeeded(run, claimers))
          .call(task);
    } finally {
      schedule.calls.decrementAndGet();
    }
  }

  private void awaitIfNeeded(DueRun run, List<RunClaimer> claimers) {
    List<RunOutcome> obstacles =
        claimers.stream().flatMap(claimer -> claimer.obstacles().stream()).toList();
    if (!obstacles.isEmpty()) {
      await(
          run,
          obstacles.contains(RunOutcome.UNAVAILABLE),
          () -> claimers.forEach(RunClaimer::giveUp));
    }
  }

  /** {@code skip} reports the run if its time is up before the next try. */
  private void await(DueRun run, boolean outage, Runnable skip) {
    long now = registry.node.nanoTime();
    long since = run.waitingSince(now);
    Due due = run.due;
    Timetable timetable = schedule.timetable();
    long patience;
    if (outage) {
      Duration period = Duration.between(due.time(), timetable.nextDue(due.time()));
      patience =
          Collections.min(List.of(period.minusNanos(since - due.nanoTime()), OUTAGE_LIMIT))
              .toNanos();
    } else {
      patience = timetable.pause().isZero() ? OVERLAP_GRACE.toNanos() : 0;
    }
    Waiting next = new Waiting(run, skip, now + RETRY_NANOS, since + patience);
    if (patience <= now - since) {
      giveUp(next);
      return;
    }
    Waiting replaced = waiting.getAndSet(next);
    if (replaced != null && replaced.run() != run) {
      giveUp(replaced);
    }
    registry.retryLater(this);
  }

  /** Never blocks. Returns whether a run is still waiting. */
  boolean retryIfTime() {
    Waiting run = waiting.get();
    if (run == null) {
      return false;
    }
    long now = registry.node.nanoTime();
    boolean expired = now - run.giveUpAt() >= 0 || schedule.isCancelled();
    boolean ready = now - run.retryAt() >= 0 && registry.settledSession() != null;
    if (!(expired || ready) || !waiting.compareAndSet(run, null)) {
      return true;
    }
    if (expired) {
      giveUp(run);
    } else {
      registry.node.execute(() -> resubmit(run.run()));
    }
    return false;
  }

  private void submit(Runnable work) {
    scheduler.schedule(new TaskStandIn(task, work), schedule.clock().instant());
  }

  private void resubmit(DueRun run) {
    try {
      submit(() -> call(run));
    } catch (RejectedExecutionException shutDown) {
      // The scheduler starts nothing any more.
    }
  }

  private static void giveUp(@Nullable Waiting run) {
    if (run != null) {
      run.skip().run();
    }
  }
}
