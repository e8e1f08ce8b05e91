package io.github.namedlock.internal.jobs;

import static java.util.concurrent.TimeUnit.MINUTES;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.internal.tables.RunRow;
import io.github.namedlock.internal.tables.Tables;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Looks at the unfinished runs in the tables, each second for as long as there are any. It finds
 * those whose node has died, closes those that are superseded, and has the waiting ones taken up. A
 * run is alive while its running name is held, so there is no heartbeat to write.
 *
 * <p>The timer calls {@link #tick}, and one worker at a time looks.
 */
final class RunWatch {
  private static final BackgroundLog log = new BackgroundLog(RunWatch.class);
  private static final Duration BETWEEN_LOOKS = Duration.ofSeconds(1);
  private static final long CLEAN_UP_NANOS = MINUTES.toNanos(10);

  /** An unfinished row, with its schedule if this node has that. */
  private record Watched(RunRow row, @Nullable Schedule schedule) {

    /** What becomes of it if no node is at work on it. */
    RunRow next(boolean superseded) {
      if (schedule == null) {
        return row.closed(State.GIVEN_UP, Instant.now());
      }
      Instant now = schedule.clock().instant();
      RunRow next =
          row.state() == State.RUNNING
              ? row.failed(schedule.job().options(), RunOutcome.LOST, null, now)
              : row;
      return superseded && next.isUnfinished() ? next.closed(State.SUPERSEDED, now) : next;
    }
  }

  private final JobRegistry registry;
  private final Duration keepHistory;
  private final LateRuns lateRuns;
  private final RollCall rollCall = new RollCall(this::lookAtOnce);
  private final AtomicBoolean looking = new AtomicBoolean();
  private final AtomicBoolean cleaning = new AtomicBoolean();
  private final AtomicBoolean urgent = new AtomicBoolean();
  private volatile long nextLook = System.nanoTime();

  // Only the timer uses these two.
  private long nextCleanUp = System.nanoTime();
  private @Nullable HelperSession lookedOn;

  RunWatch(JobRegistry registry, Duration keepHistory) {
    this.registry = registry;
    this.keepHistory = keepHistory;
    lateRuns = new LateRuns(registry);
  }

  private void lookAtOnce() {
    urgent.set(true);
  }

  void heartbeat(HelperSession session) {
    rollCall.look(session, registry.node.spelling().prefix());
  }

  /** Never blocks. */
  void tick(long now) {
    HelperSession session = registry.settledSession();
    if (session == null || !registry.tables.areReady() || !registry.isActive()) {
      return;
    }
    if (session != lookedOn) {
      lookedOn = session;
      registry.schedules().forEach(schedule -> schedule.mayHaveMissed = true);
      lookAtOnce();
    }
    if (now - nextCleanUp >= 0) {
      nextCleanUp = now + CLEAN_UP_NANOS;
      lookAtOnce();
      alone(cleaning, () -> registry.tables.get().deleteOlderThan(keepHistory, registry::isActive));
    }
    if (urgent.get() || (now - nextLook >= 0 && registry.rowsToWatch.get())) {
      alone(looking, () -> look(session));
    }
  }

  private void alone(AtomicBoolean busy, Runnable work) {
    if (!busy.getAndSet(true)) {
      registry.inBackground(
          () -> {
            try {
              if (registry.isActive()) {
                work.run();
              }
            } finally {
              busy.set(false);
            }
          });
    }
  }

  private void look(HelperSession session) {
    urgent.set(false);
    registry.rowsToWatch.set(false);
    nextLook = System.nanoTime() + BETWEEN_LOOKS.toNanos();
    Tables tables = registry.tables.get();
    List<Schedule> schedules = registry.schedules();
    List<Watched> watched = watched(tables.unfinished(), schedules);
    if (!watched.isEmpty()) {
      registry.rowsToWatch.set(true);
    }
    List<Watched> idle = withNoNodeAtWork(watched, session);
    Set<RunRow> superseded =
        Set.copyOf(tables.superseded(idle.stream().map(Watched::row).toList()));
    Map<Schedule, List<RunRow>> ready = new HashMap<>();
    for (Watched run : idle) {
      RunRow next = run.next(superseded.contains(run.row()));
      Schedule schedule = run.schedule();
      if ((next.equals(run.row()) || replace(tables, run.row(), next)) && schedule != null) {
        if (next.isReady()) {
          ready.computeIfAbsent(schedule, key -> new ArrayList<>()).add(next);
        } else if (next.isUnfinished() && next.delay().compareTo(BETWEEN_LOOKS) < 0) {
          long now = System.nanoTime();
          nextLook = now + Math.min(nextLook - now, next.delay().toNanos());
        }
      }
    }
    ready.forEach(lateRuns::takeUp);
    lateRuns.catchUp(schedules);
  }

  /**
   * The rows of a job that this node lacks are left to others, until they are as old as any is
   * kept.
   */
  private List<Watched> watched(List<RunRow> rows, List<Schedule> schedules) {
    Spelling spelling = registry.node.spelling();
    Map<String, List<Schedule>> byKey =
        schedules.stream()
            .collect(Collectors.groupingBy(schedule -> schedule.keys(spelling).schedule()));
    List<Watched> watched = new ArrayList<>();
    for (RunRow row : rows) {
      List<Schedule> alike = byKey.getOrDefault(row.scheduleKey(), List.of());
      if (!alike.isEmpty()) {
        // Two jobs can share an id and a schedule, and differ in their lock names.
        watched.add(
            new Watched(
                row,
                alike.stream()
                    .filter(schedule -> isOf(row, schedule))
                    .findFirst()
                    .orElse(alike.get(0))));
      } else if (row.record().manual() || row.delay().plus(keepHistory).isNegative()) {
        watched.add(new Watched(row, null));
      }
    }
    return watched;
  }

  private boolean isOf(RunRow row, Schedule schedule) {
    return row.key()
        .runKey()
        .equals(JobKeys.runs(registry.markers(schedule, schedule.lockNames()).identity()));
  }

  /** A row that a frozen committer has locked must not hold up the rest. */
  private static boolean replace(Tables tables, RunRow old, RunRow next) {
    try {
      boolean replaced = tables.replace(old, next);
      if (replaced && old.state() == State.RUNNING) {
        log.warn(
            "No node is at work on attempt "
                + old.attempt()
                + " at "
                + old
                + " any more, which "
                + Names.quote(String.valueOf(old.record().node()))
                + " had started. It is now "
                + next.state());
      }
      return replaced;
    } catch (SessionFailure logged) {
      return false;
    }
  }

  /**
   * A run that has ended since its row was read is among them too, but its row has changed, so no
   * write that follows from this takes effect.
   */
  private List<Watched> withNoNodeAtWork(List<Watched> runs, HelperSession session) {
    List<LockCommand> peeks =
        runs.stream().map(run -> LockCommand.peek(run.row().runningName())).toList();
    session.call(peeks);
    List<Watched> idle = new ArrayList<>();
    for (int i = 0; i < runs.size(); i++) {
      RunRow row = runs.get(i).row();
      Schedule schedule = runs.get(i).schedule();
      long holder = peeks.get(i).answer();
      boolean runningHere = schedule != null && schedule.isRunning();
      // This node keeps the name through a fixedDelay pause, and loses it for a moment with its
      // session.
      boolean pausingHere =
          holder == session.id() && schedule != null && !runningHere && row.attempt() > 0;
      if (pausingHere
          || (holder == 0 && !(runningHere && registry.node.name().equals(row.record().node())))) {
        idle.add(runs.get(i));
      }
    }
    return idle;
  }
}
