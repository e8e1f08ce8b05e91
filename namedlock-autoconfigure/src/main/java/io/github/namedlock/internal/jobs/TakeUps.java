package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.tables.RunRow;
import io.github.namedlock.internal.tables.Tables;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.WeakHashMap;
import java.util.concurrent.RejectedExecutionException;

/**
 * Has the scheduler call a job outside its schedule, for a run that waits in the tables or that was
 * missed. The call passes through the application's advice and is claimed like any other, so
 * several nodes may try at once. Only the worker that {@link RunWatch} looks on calls it.
 */
final class TakeUps {

  /**
   * A run that no call reaches, as on a standby node, is offered less often the longer it has
   * waited.
   */
  private static final int OFFERS_PER_WAIT = 10;

  private final JobRegistry registry;
  private Set<String> registered = Set.of();
  private final Map<Schedule, Long> lastOffered = new WeakHashMap<>();

  TakeUps(JobRegistry registry) {
    this.registry = registry;
  }

  /** For rows that are ready to start. */
  void takeUp(Schedule schedule, List<RunRow> rows) {
    long now = System.nanoTime();
    Long last = lastOffered.get(schedule);
    Schedule.Keys keys = schedule.keys(registry.node.spelling());
    List<RunRow> offered =
        rows.stream()
            .filter(row -> row.scheduleKey().equals(keys.schedule()))
            .filter(row -> row.record().partitions() == schedule.job().options().partitions())
            .filter(
                row ->
                    last == null
                        || Duration.ofNanos(now - last)
                                .compareTo(row.delay().abs().dividedBy(OFFERS_PER_WAIT))
                            >= 0)
            .toList();
    if (offered.isEmpty() || !isFree(schedule) || registry.tables.get().isPaused(keys.job())) {
      return;
    }
    lastOffered.put(schedule, now);
    Map<Long, Instant> dueTimes = new TreeMap<>();
    offered.forEach(row -> dueTimes.put(row.key().number(), row.record().due()));
    dueTimes.values().forEach(due -> submit(schedule, keys.lockNames(), due));
  }

  /** Registers the cron schedules, and makes up the latest run of those that may have missed it. */
  void catchUp(List<Schedule> schedules) {
    Tables tables = registry.tables.get();
    List<Schedule> crons =
        schedules.stream()
            .filter(schedule -> schedule.timetable() instanceof Timetable.Cron)
            .toList();
    Map<String, Tables.Registration> all = new TreeMap<>();
    for (Schedule cron : crons) {
      String key = cron.keys(registry.node.spelling()).schedule();
      all.put(
          key,
          new Tables.Registration(
              key, RunRow.cut(cron.job().address(cron.lockNames())), cron.clock().instant()));
    }
    tables.register(
        all.values().stream().filter(one -> !registered.contains(one.scheduleKey())).toList());
    registered = Set.copyOf(all.keySet());
    for (Schedule cron : crons) {
      if (cron.mayHaveMissed && registry.claims && !cron.job().options().catchUp().isZero()) {
        catchUp(cron, tables);
      }
    }
  }

  private void catchUp(Schedule schedule, Tables tables) {
    if (!isFree(schedule)) {
      registry.rowsToWatch.set(true);
      return;
    }
    Timetable timetable = schedule.timetable();
    Instant now = schedule.clock().instant();
    Instant due = timetable.start(timetable.runAt(now));
    Schedule.Keys keys = schedule.keys(registry.node.spelling());
    boolean missed =
        !due.isAfter(now)
            && Duration.between(due, now).compareTo(schedule.job().options().catchUp()) < 0
            && due.isAfter(tables.registeredAt(keys.schedule()))
            && due.isAfter(tables.pausedUntil(keys.job()));
    schedule.mayHaveMissed = false;
    if (missed) {
      submit(schedule, keys.lockNames(), due);
    }
  }

  /** A node does one part of a job at a time. */
  private boolean isFree(Schedule schedule) {
    return registry.claims
        && schedule.scheduler != null
        && schedule.calls.get() == 0
        && !schedule.isRunning();
  }

  private void submit(Schedule schedule, List<String> lockNames, Instant due) {
    schedule.calls.incrementAndGet();
    try {
      requireNonNull(schedule.scheduler).execute(() -> call(schedule, lockNames, due));
    } catch (RejectedExecutionException notNow) {
      schedule.calls.decrementAndGet();
      schedule.mayHaveMissed = true;
      registry.rowsToWatch.set(true);
    }
  }

  /** Not the scheduler's own task, which an agent's wrapper can make look like another job's. */
  private void call(Schedule schedule, List<String> lockNames, Instant due) {
    try {
      Job job = schedule.job();
      // Under a lock name that has changed since, as one with the date does, a finished run has no
      // row.
      if (!schedule.isCancelled() && registry.isActive() && job.lockNames().equals(lockNames)) {
        DueRun run =
            new DueRun(
                registry,
                new Due(due, registry.node.nanoTime()),
                DueRun.Cause.TAKE_UP,
                any -> List.of(schedule));
        new RunTag(run, List.of(job), job, claimers -> {}).call(job::call);
      }
    } finally {
      schedule.calls.decrementAndGet();
    }
  }
}
