package io.github.namedlock.internal.jobs;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.RunTag;
import io.github.namedlock.internal.server.HelperSession;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.TaskScheduler;

/** A {@link Job} on a real scheduler and a real bean, with what monitoring wants to know of it. */
public final class ScheduledJob implements Job.Host, JobScheduler.LockedJob {

  /** A locked method on one bean. */
  record Target(String beanName, Object bean, LockedMethod method) {
    String name() {
      return beanName + "." + method.method().getName();
    }
  }

  /** An {@code @Async} run that has been handed to its executor. */
  private record AsyncRun(RunTag tag, Instant startBy, Runnable giveUp) {}

  private final Jobs jobs;
  private final Target target;
  private final Timetable timetable;
  private final TaskScheduler scheduler;
  private final Clock clock;
  private final Runnable task;
  private final Job job;

  private volatile List<String> lockNames;
  private volatile @Nullable AsyncRun asyncRun;
  private volatile @Nullable ScheduledFuture<?> future;
  private volatile NamedLockListener.@Nullable RunEvent last;
  private volatile @Nullable Instant nextDue;
  private volatile boolean running;

  ScheduledJob(
      Jobs jobs,
      Target target,
      Timetable timetable,
      TaskScheduler scheduler,
      Clock clock,
      Runnable task) {
    this.jobs = jobs;
    this.target = target;
    this.timetable = timetable;
    this.scheduler = scheduler;
    this.clock = clock;
    this.task = task;
    job = new Job(timetable, this);
    List<String> names;
    try {
      names = evaluateNames();
    } catch (IllegalArgumentException notYet) {
      // The first run evaluates them again, and fails with this if it still holds.
      names = List.of();
    }
    lockNames = names;
  }

  /** The bean and method, as {@code bean.method}. */
  public String name() {
    return target.name();
  }

  public String schedule() {
    return timetable.key();
  }

  public List<String> lockNames() {
    return lockNames;
  }

  public NamedLockListener.@Nullable RunEvent last() {
    return last;
  }

  public @Nullable Instant nextDue() {
    return nextDue;
  }

  public boolean isRunning() {
    return running;
  }

  Target target() {
    return target;
  }

  @Override
  public Timetable timetable() {
    return timetable;
  }

  @Override
  public Duration untilSettled() {
    return jobs.untilSettled();
  }

  @Override
  public void setNextDue(@Nullable Instant nextDue) {
    this.nextDue = nextDue;
  }

  @Override
  public void setFuture(@Nullable ScheduledFuture<?> future) {
    this.future = future;
  }

  boolean isCancelled() {
    ScheduledFuture<?> current = future;
    return current != null && current.isCancelled();
  }

  @Override
  public void fire(Instant due) {
    job.fire(due);
  }

  void tick() {
    job.tick();
    // An executor that drops an @Async call must not leave the job "running" for good.
    AsyncRun run = asyncRun;
    if (run != null && clock().instant().isAfter(run.startBy()) && run.tag().take()) {
      run.giveUp().run();
    }
  }

  private List<String> evaluateNames() {
    return target.method().names(target.bean(), new Object[0]).stream()
        .map(LockRequest.Name::text)
        .toList();
  }

  @Override
  public Clock clock() {
    return clock;
  }

  @Override
  public @Nullable HelperSession settledSession() {
    return jobs.settledSession();
  }

  @Override
  public @Nullable HelperSession session() {
    return jobs.session();
  }

  @Override
  public RunMarkers markers() {
    List<String> names = evaluateNames();
    if (!names.equals(lockNames)) {
      lockNames = names;
      jobs.identitiesChanged();
    }
    return jobs.markers(this);
  }

  @Override
  public void resubmit(Runnable attempt) {
    jobs.threads()
        .execute(
            () -> {
              try {
                scheduler.schedule(new TaskStandIn(task, attempt), clock().instant());
              } catch (RejectedExecutionException shutDown) {
                // The scheduler starts nothing any more.
              }
            });
  }

  @Override
  public void call(Instant nextDue, Consumer<@Nullable RunOutcome> onEnd) {
    jobs.runStarted();
    running = true;
    Consumer<@Nullable RunOutcome> end =
        outcome -> {
          running = false;
          onEnd.accept(outcome);
        };

    RunTag tag = new RunTag(target.bean(), target.method(), end);
    // Unless the call reaches the lock's advice, earlier advice has thrown or skipped it.
    RunOutcome unreached = RunOutcome.FAILED;
    try {
      tag.run(task);
      unreached = target.method().isAsync() ? null : RunOutcome.ELSEWHERE;
    } finally {
      if (unreached == null) {
        asyncRun = new AsyncRun(tag, nextDue, () -> end.accept(null));
      } else if (tag.take()) {
        end.accept(unreached);
      }
    }
  }

  @Override
  public void report(Instant due, RunOutcome outcome, boolean called) {
    NamedLockListener.RunEvent event = new NamedLockListener.RunEvent(name(), due, outcome);
    last = event;
    jobs.events().fire(event, called ? NamedLockListener::runEnded : NamedLockListener::runSkipped);
  }
}
