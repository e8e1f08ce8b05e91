package io.github.namedlock.internal.jobs;

import static java.util.concurrent.TimeUnit.MINUTES;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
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
import java.util.function.UnaryOperator;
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
  private record Watched(RunRow row, @Nullable Schedule schedule) {}

  private final JobRegistry registry;
  private final Duration keepHistory;
  private final TakeUps takeUps;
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
    takeUps = new TakeUps(registry);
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
      startUnlessBusy(
          cleaning, () -> registry.tables.get().deleteOlderThan(keepHistory, registry::isActive));
    }
    if (urgent.get() || (now - nextLook >= 0 && registry.rowsToWatch.get())) {
      startUnlessBusy(looking, () -> look(session));
    }
  }

  private void startUnlessBusy(AtomicBoolean busy, Runnable work) {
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
      Schedule schedule = run.schedule();
      RunRow row = advance(run.row(), old -> next(old, schedule, superseded.contains(run.row())));
      if (row == null || schedule == null) {
        continue;
      }
      if (row.isReady()) {
        ready.computeIfAbsent(schedule, key -> new ArrayList<>()).add(row);
      } else if (row.isUnfinished() && row.delay().compareTo(BETWEEN_LOOKS) < 0) {
        long now = System.nanoTime();
        nextLook = now + Math.min(nextLook - now, row.delay().toNanos());
      }
    }
    ready.forEach(takeUps::takeUp);
    takeUps.catchUp(schedules);
  }

  /**
   * The rows of a job that this node lacks are left to others, until they are as old as any is
   * kept.
   */
  private List<Watched> watched(List<RunRow> rows, List<Schedule> schedules) {
    Map<String, Schedule> byKey = new HashMap<>();
    schedules.forEach(
        schedule -> byKey.put(schedule.keys(registry.node.spelling()).schedule(), schedule));
    return rows.stream()
        .map(row -> new Watched(row, byKey.get(row.scheduleKey())))
        .filter(
            run ->
                run.schedule() != null
                    || run.row().record().manual()
                    || run.row().isOverdueBy(keepHistory))
        .toList();
  }

  /**
   * A run that has ended since its row was read is among them too, but its row has changed, so no
   * write that follows from this takes effect.
   */
  private List<Watched> withNoNodeAtWork(List<Watched> runs, HelperSession session) {
    List<LockCommand> peeks =
        runs.stream().map(run -> LockCommand.peek(run.row().runningName())).toList();
    session.call(peeks);
    // This node's own runs are asked after directly, as it loses the names for a moment with its
    // session.
    Set<String> atWorkHere = runs.isEmpty() ? Set.of() : registry.runningNames();
    List<Watched> idle = new ArrayList<>();
    for (int i = 0; i < runs.size(); i++) {
      RunRecord record = runs.get(i).row().record();
      long holder = peeks.get(i).answer();
      // It keeps the name through a fixedDelay pause, which is no reason to put off a further try.
      boolean inOwnDelay =
          holder == session.id()
              && !record.manual()
              && (record.attempt() > 0 || record.outcome() != null);
      if ((holder == 0 || inOwnDelay) && !atWorkHere.contains(runs.get(i).row().runningName())) {
        idle.add(runs.get(i));
      }
    }
    return idle;
  }

  /** What becomes of a row that no node is at work on. */
  private RunRow next(RunRow row, @Nullable Schedule schedule, boolean superseded) {
    if (schedule == null) {
      return row.closed(State.GIVEN_UP, Instant.now());
    }
    Instant now = schedule.clock().instant();
    RunRow next =
        row.state() == State.RUNNING
            ? row.failed(schedule.job().options(), RunOutcome.LOST, null, now)
            : row;
    if (superseded && next.isUnfinished()) {
      return next.closed(State.SUPERSEDED, now);
    }
    // No call may ever reach it, as when its tenant has gone.
    return next.isOverdueBy(keepHistory) ? next.closed(State.GIVEN_UP, now) : next;
  }

  /** Returns the row as it now is, or null if that is not known. */
  private @Nullable RunRow advance(RunRow row, UnaryOperator<RunRow> change) {
    if (change.apply(row).equals(row)) {
      return row;
    }
    try {
      Tables tables = registry.tables.get();
      RunRow withException = tables.find(row.key());
      if (withException == null
          || withException.state() != row.state()
          || withException.attempt() != row.attempt()) {
        return null;
      }
      RunRow next = change.apply(withException);
      if (!tables.replace(row, next)) {
        return null;
      }
      if (row.state() == State.RUNNING) {
        log.warn(
            "Node "
                + Names.quote(String.valueOf(row.record().node()))
                + " is no longer at work on "
                + row
                + ", which is now "
                + next.state()
                + " after attempt "
                + row.attempt());
      }
      return next;
    } catch (SessionFailure logged) {
      // A row that a frozen committer has locked must not hold up the rest.
      return null;
    }
  }
}
