package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.JobRun;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunOutcome;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One run on this node, however it came about, and where its news goes. */
final class DueRun {

  /** Why the job is being called. */
  enum Cause {
    /** The scheduler has fired. */
    SCHEDULE,
    /** {@code runNow}. */
    HAND,
    /**
     * The run waits in the tables, or may have been missed. All nodes may be trying it, so it is no
     * news if another has it.
     */
    TAKE_UP
  }

  /** How far the run has got under one set of lock names, over all tries. */
  static final class Progress {
    /** The parts that have been taken or skipped. */
    final Set<Integer> decided = ConcurrentHashMap.newKeySet();

    volatile boolean opened;

    /** Null without tables, and until the run is first claimed. */
    volatile @Nullable RunRows rows;
  }

  final JobRegistry registry;
  final Due due;
  final Cause cause;
  final boolean manual;
  private final Function<Job, List<Schedule>> schedules;
  private final Map<List<String>, Progress> progress = new ConcurrentHashMap<>();
  private final AtomicReference<@Nullable Long> firstWait = new AtomicReference<>();
  private final AtomicReference<RunOutcome> firstTrouble = new AtomicReference<>(RunOutcome.RAN);

  /** {@code schedules} gives the one by which a job's run fell due, or all for a run by hand. */
  DueRun(JobRegistry registry, Due due, Cause cause, Function<Job, List<Schedule>> schedules) {
    this.registry = registry;
    this.due = due;
    this.cause = cause;
    manual = cause == Cause.HAND;
    this.schedules = schedules;
  }

  List<Schedule> schedules(Job job) {
    return schedules.apply(job);
  }

  Progress progress(List<String> lockNames) {
    return progress.computeIfAbsent(lockNames, key -> new Progress());
  }

  /** When it first had to wait, which may be now. */
  long waitingSince(long now) {
    firstWait.compareAndSet(null, now);
    return requireNonNull(firstWait.get());
  }

  /** {@code RAN}, or the first other outcome that was reported. */
  RunOutcome outcome() {
    return requireNonNull(firstTrouble.get());
  }

  void started(Job job, JobRun run) {
    registry.workInProgress.incrementAndGet();
    schedules(job).forEach(schedule -> schedule.partsRunning.incrementAndGet());
    registry.node.fire(run, NamedLockListener::runStarted);
  }

  void ended(
      Job job, JobRun run, RunOutcome outcome, Duration duration, @Nullable Throwable exception) {
    schedules(job).forEach(schedule -> schedule.partsRunning.decrementAndGet());
    registry.node.fire(
        event(job, run.due(), run.partition(), outcome, duration, exception),
        NamedLockListener::runEnded);
    registry.workInProgress.decrementAndGet();
  }

  void skipped(Job job, int part, RunOutcome outcome, @Nullable Throwable exception) {
    if (outcome == RunOutcome.UNAVAILABLE) {
      schedules(job).forEach(schedule -> schedule.mayHaveMissed = true);
      registry.rowsToWatch.set(true);
    }
    if (cause != Cause.TAKE_UP || outcome == RunOutcome.FAILED) {
      registry.node.fire(
          event(job, due.time(), part, outcome, Duration.ZERO, exception),
          NamedLockListener::runSkipped);
    }
  }

  private RunEvent event(
      Job job,
      Instant time,
      int part,
      RunOutcome outcome,
      Duration duration,
      @Nullable Throwable exception) {
    RunEvent event =
        new RunEvent(
            job.name(),
            job.label(),
            time,
            outcome,
            registry.node.name(),
            part,
            manual,
            duration,
            exception);
    firstTrouble.compareAndSet(RunOutcome.RAN, outcome);
    if (!manual) {
      schedules(job).forEach(schedule -> schedule.last = event);
    }
    return event;
  }
}
