package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.tables.RunAttempt;
import io.github.namedlock.internal.tables.RunRow;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Asks a run's markers, and with tables its rows, whether this node may go on. Each answer is null
 * for yes, or else why not, and a question throws {@link SessionFailure} if it gets none.
 *
 * <p>A split run is first opened: the node that gets the run's marker adds one that names the
 * number of parts, and only nodes with that number go on to claim parts.
 */
final class Claims {

  /** What this node has got for one part. */
  final class Claim {
    private final List<RunMarkers> held = new ArrayList<>(1);
    private @Nullable RunAttempt attempt;

    /** Null without tables. */
    @Nullable RunAttempt attempt() {
      return attempt;
    }

    /** With tables, the marker is taken only once the row says that the attempt has started. */
    void takeMarker() {
      for (RunMarkers markers : held) {
        markers.markClaimed(registry.node.session(), run.due);
        registry.markerTaken();
      }
    }

    void finish() {
      held.forEach(Claims.this::finish);
    }
  }

  private final DueRun run;
  private final Job job;
  private final List<String> lockNames;
  private final JobRegistry registry;
  private final DueRun.Progress progress;
  private final Queue<RunMarkers> heldForWholeRun = new ConcurrentLinkedQueue<>();

  Claims(DueRun run, Job job, List<String> lockNames) {
    this.run = run;
    this.job = job;
    this.lockNames = lockNames;
    registry = run.registry;
    progress = run.progress(lockNames);
  }

  /** For a split run, or one by hand. After either answer, call {@link #finishWholeRun}. */
  @Nullable RunOutcome open() {
    return run.manual ? openByHand() : openSplitRun();
  }

  private @Nullable RunOutcome openSplitRun() {
    HelperSession session = sessionToClaimOn();
    if (session == null) {
      return whyNoSession();
    }
    boolean opens = true;
    if (registry.tables.areOn()) {
      RunOutcome obstacle = rows().insert();
      if (obstacle != null || run.cause == DueRun.Cause.TAKE_UP) {
        return obstacle;
      }
      opens = rows().areOwn();
    }
    JobMarkers markers = markers();
    RunMarkers split = requireNonNull(markers.split());
    RunOutcome obstacle = opens ? claimWholeRun(markers.run(), session) : RunOutcome.ELSEWHERE;
    if (obstacle == null) {
      split.mark(registry.node.session(), run.due);
      return null;
    }
    return obstacle == RunOutcome.ELSEWHERE && split.isMarked(session, run.due) ? null : obstacle;
  }

  private @Nullable RunOutcome claimWholeRun(RunMarkers markers, HelperSession session) {
    try {
      return hold(markers, markers.claim(session, run.due, true), heldForWholeRun);
    } catch (SessionFailure unanswered) {
      RunRows rows = progress.rows;
      if (rows != null) {
        rows.disown();
      }
      throw unanswered;
    }
  }

  /** With no session, the lock alone decides. */
  private @Nullable RunOutcome openByHand() {
    HelperSession session = registry.node.session();
    for (Schedule schedule : session == null ? List.<Schedule>of() : run.schedules(job)) {
      for (RunMarkers markers : registry.markers(schedule, lockNames).withRunningFlag()) {
        RunOutcome obstacle = markers.claimWithoutMarker(requireNonNull(session));
        if (obstacle == null) {
          heldForWholeRun.add(markers);
        } else if (obstacle == RunOutcome.STILL_RUNNING) {
          return obstacle;
        }
      }
    }
    return null;
  }

  Claim newClaim() {
    return new Claim();
  }

  /** After a yes, the claim must be finished. */
  @Nullable RunOutcome claimPart(int number, Claim claim) {
    if (run.manual) {
      claim.attempt =
          registry.tables.areOn() ? RunRows.attemptByHand(run, job, lockNames, number) : null;
      return null;
    }
    HelperSession session = sessionToClaimOn();
    if (session == null) {
      return whyNoSession();
    }
    RunMarkers markers = markers().parts().get(number);
    if (!registry.tables.areOn()) {
      return hold(markers, markers.claim(session, run.due, true), claim.held);
    }
    RunRows rows = rows();
    RunOutcome obstacle = rows.insert();
    RunRow row = obstacle == null ? rows.toStart(number) : null;
    if (row == null) {
      return Objects.requireNonNullElse(obstacle, RunOutcome.ELSEWHERE);
    }
    claim.attempt = rows.attemptAt(row);
    if (row.attempt() > 0) {
      return hold(markers, markers.claimWithoutMarker(session), claim.held);
    }
    obstacle = markers.claim(session, run.due, false);
    if (obstacle == RunOutcome.ELSEWHERE) {
      rows.skipLater(markers, number, number + 1, obstacle);
    }
    return hold(markers, obstacle, claim.held);
  }

  private Schedule schedule() {
    return run.schedules(job).get(0);
  }

  private JobMarkers markers() {
    return registry.markers(schedule(), lockNames);
  }

  private RunRows rows() {
    RunRows rows = progress.rows;
    if (rows == null) {
      rows = new RunRows(run, schedule(), lockNames);
      progress.rows = rows;
    }
    return rows;
  }

  private @Nullable HelperSession sessionToClaimOn() {
    schedule().watch(lockNames);
    return registry.claims ? registry.settledSession() : null;
  }

  private RunOutcome whyNoSession() {
    return registry.claims ? RunOutcome.UNAVAILABLE : RunOutcome.ELSEWHERE;
  }

  /** Keeps markers whose claim has met no obstacle, and passes the answer on. */
  private @Nullable RunOutcome hold(
      RunMarkers markers, @Nullable RunOutcome obstacle, Collection<RunMarkers> held) {
    if (obstacle == null) {
      held.add(markers);
      registry.markerTaken();
    }
    return obstacle;
  }

  /**
   * The node that inserted a run's rows also records that it has skipped the whole run. Never
   * blocks.
   */
  void skippedWholeRun(RunOutcome reason) {
    RunRows rows = progress.rows;
    if (rows != null
        && rows.areOwn()
        && run.cause == DueRun.Cause.SCHEDULE
        && reason != RunOutcome.UNAVAILABLE) {
      rows.skipLater(markers().run(), 0, job.options().partitions(), reason);
    }
  }

  void finishWholeRun() {
    for (RunMarkers markers; (markers = heldForWholeRun.poll()) != null; ) {
      finish(markers);
    }
  }

  private void finish(RunMarkers markers) {
    markers.finish(registry.node.session(), !run.manual);
  }
}
