package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.JobRun;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunOutcome;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One run on this node, whether it fell due or was asked for by hand, and where its news goes. */
final class DueRun {

  final JobRegistry registry;
  final Due due;
  final boolean manual;
  private final Function<Job, List<Schedule>> schedules;
  private final AtomicReference<RunOutcome> firstTrouble = new AtomicReference<>(RunOutcome.RAN);

  /** {@code schedules} gives the one by which a job's run fell due, or all for a run by hand. */
  DueRun(JobRegistry registry, Due due, boolean manual, Function<Job, List<Schedule>> schedules) {
    this.registry = registry;
    this.due = due;
    this.manual = manual;
    this.schedules = schedules;
  }

  List<Schedule> schedules(Job job) {
    return schedules.apply(job);
  }

  /** {@code RAN}, or the first other outcome that was reported. */
  RunOutcome outcome() {
    return requireNonNull(firstTrouble.get());
  }

  void started(Job job, JobRun run) {
    schedules(job).forEach(schedule -> schedule.partsRunning.incrementAndGet());
    registry.node.fire(run, NamedLockListener::runStarted);
  }

  void ended(
      Job job, int part, RunOutcome outcome, Duration duration, @Nullable Throwable exception) {
    schedules(job).forEach(schedule -> schedule.partsRunning.decrementAndGet());
    registry.node.fire(event(job, part, outcome, duration, exception), NamedLockListener::runEnded);
  }

  void skipped(Job job, int part, RunOutcome outcome, @Nullable Throwable exception) {
    registry.node.fire(
        event(job, part, outcome, Duration.ZERO, exception), NamedLockListener::runSkipped);
  }

  private RunEvent event(
      Job job, int part, RunOutcome outcome, Duration duration, @Nullable Throwable exception) {
    RunEvent event =
        new RunEvent(
            job.name(),
            job.label(),
            due.time(),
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
