package io.github.namedlock.internal.jobs;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.tables.OptionalTables;
import io.github.namedlock.internal.tables.RunAttempt;
import io.github.namedlock.internal.tables.RunRow;
import io.github.namedlock.internal.tables.Tables;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one scheduled run under one set of lock names, as this node deals with them before a
 * part starts. Every method but {@link #skipLater} may block, and throws {@link SessionFailure}.
 *
 * <p>A part's marker is taken only once its row says that an attempt has started. So a part whose
 * marker is taken while its row has had no attempt was done by a node without tables. The marker of
 * a whole split run comes earlier, but only the node that inserted the rows takes it.
 */
final class RunRows {

  /** Time for the node that inserts a row to start the run, or to find that it must be skipped. */
  private static final Duration HEAD_START = Duration.ofMillis(1500);

  private final DueRun run;
  private final Schedule schedule;
  private final Tables tables;
  private final JobMarkers markers;
  private final Schedule.Keys keys;
  private final String address;
  private final String runKey;
  private final long number;
  private final int partitions;
  private volatile boolean insertedHere;
  private volatile boolean allThere;
  private volatile boolean disowned;

  RunRows(DueRun run, Schedule schedule, List<String> lockNames) {
    this.run = run;
    this.schedule = schedule;
    JobRegistry registry = run.registry;
    tables = registry.tables.get();
    markers = registry.markers(schedule, lockNames);
    keys = schedule.keys(registry.node.spelling());
    address = RunRow.cut(schedule.job().address(lockNames));
    runKey = JobKeys.runs(markers.identity());
    number = schedule.timetable().runAt(run.due.time());
    partitions = markers.parts().size();
  }

  /** Whether this node inserted them, and so is the one to open or skip the run. */
  boolean areOwn() {
    return insertedHere && !disowned;
  }

  /** Leaves the run to be taken up, because a marker that this node finds could now be its own. */
  void disown() {
    disowned = true;
  }

  /**
   * Sees to it that the run has its rows. One that is taken up has none if it was missed, or if
   * advice that loops over tenants did not get this far.
   *
   * @return null if this node may go on to claim parts, else why not
   */
  @Nullable RunOutcome insert() {
    if (allThere) {
      return null;
    }
    Tables.InsertCheck check = tables.checkBeforeInsert(newRow(0));
    if (check == Tables.InsertCheck.PAUSED) {
      return RunOutcome.PAUSED;
    }
    try {
      // The first row alone decides into how many parts the run is split.
      if (!insertedHere && check == Tables.InsertCheck.MISSING) {
        insertedHere = tables.insert(List.of(newRow(0)));
      }
      if (partitions > 1 && !insertedHere) {
        RunRow first = tables.find(key(0));
        if (first == null || first.record().partitions() != partitions) {
          return RunOutcome.ELSEWHERE;
        }
      }
      if (partitions > 1 && (insertedHere || tables.find(key(partitions - 1)) == null)) {
        tables.insert(IntStream.range(1, partitions).mapToObj(this::newRow).toList());
      }
    } finally {
      run.registry.rowsToWatch.set(true);
    }
    allThere = true;
    return null;
  }

  /** A part's row, if this call may start it. */
  @Nullable RunRow toStart(int part) {
    boolean takeUp = run.cause == DueRun.Cause.TAKE_UP;
    if (partitions == 1 && !takeUp) {
      // If another node inserted it and then failed to start it, it is taken up later.
      return insertedHere ? newRow(0) : null;
    }
    RunRow row = tables.find(key(part));
    if (row == null || row.state() != State.WAITING || row.record().partitions() != partitions) {
      return null;
    }
    boolean first = row.attempt() == 0;
    return (takeUp ? row.isReady() || (first && insertedHere) : first) ? row : null;
  }

  RunAttempt attemptAt(RunRow row) {
    return new RunAttempt(
        tables,
        row,
        run.cause == DueRun.Cause.TAKE_UP,
        schedule.job().options(),
        run.registry.node.name(),
        schedule.clock());
  }

  /**
   * Records, without blocking, that markers have kept parts from their first attempt. Should that
   * fail, they are taken up later.
   */
  void skipLater(RunMarkers asked, int fromPart, int toPart, RunOutcome reason) {
    boolean doneWithoutTables = reason == RunOutcome.ELSEWHERE && asked.isKnownTaken(run.due);
    // Markers also turn a late run away on a guess. The rows know whether it has been superseded.
    boolean leftWaiting =
        schedule.timetable().pause().isZero()
            && (reason == RunOutcome.ELSEWHERE
                ? !doneWithoutTables
                : schedule.job().options().attempts() > 1);
    if (!leftWaiting) {
      List<RunRow> rows = IntStream.range(fromPart, toPart).mapToObj(this::newRow).toList();
      run.registry.inBackground(() -> skip(rows, reason, doneWithoutTables));
    }
  }

  private void skip(List<RunRow> rows, RunOutcome reason, boolean done) {
    if (done || schedule.timetable() instanceof Timetable.Cron) {
      Instant now = schedule.clock().instant();
      tables.replaceUnstarted(
          rows.stream()
              .map(row -> row.ended(done ? State.DONE : State.GIVEN_UP, reason, null, now))
              .toList());
    } else {
      // Another node may fire later in the same period, when nothing is in the way.
      tables.deleteUnstarted(rows);
    }
  }

  private RunRow.Key key(int part) {
    return new RunRow.Key(runKey, number, part);
  }

  private RunRow newRow(int part) {
    return new RunRow(
        key(part),
        keys.job(),
        keys.schedule(),
        markers.parts().get(part).runningName,
        HEAD_START,
        RunRow.unstarted(address, run.due.time(), part, partitions, false));
  }

  /** A run by hand has no row until it starts, and no further attempt. */
  static RunAttempt attemptByHand(DueRun run, Job job, List<String> lockNames, int part) {
    OptionalTables tables = run.registry.tables;
    String jobKey = JobKeys.job(job, run.schedules(job), tables.spelling());
    Instant due = run.due.time();
    RunRow row =
        new RunRow(
            new RunRow.Key(
                JobKeys.runsByHand(jobKey, lockNames),
                MICROSECONDS.convert(Duration.between(Instant.EPOCH, due)),
                part),
            jobKey,
            jobKey,
            Names.newToken(),
            Duration.ZERO,
            RunRow.unstarted(
                RunRow.cut(job.address(lockNames)), due, part, job.options().partitions(), true));
    run.registry.rowsToWatch.set(true);
    return new RunAttempt(
        tables.get(),
        row,
        false,
        job.options().withAttempts(1),
        run.registry.node.name(),
        Schedule.clockOf(run.schedules(job)));
  }
}
