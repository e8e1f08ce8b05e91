package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.JobRun;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.tables.RunAttempt;
import io.github.namedlock.internal.tables.RunRow;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which parts of one run this node does, in one call of the task and for one set of lock
 * names, and hands them out one at a time. Its lock guards the fields, and is held while the server
 * is asked.
 *
 * <p>A split run is first opened: the node that gets the run's marker adds one that names the
 * number of parts, and only nodes with that number go on to claim parts.
 *
 * <p>With tables, a part must also have a waiting row. See {@link RunRows}.
 */
public final class RunClaimer {

  /** Runs one part under its locks, and tells the part how that ended. */
  public interface PartWork {
    void run(RunPart part) throws Throwable;
  }

  /** What a claim has got, to be given back or used once it is decided. */
  private static final class Claim {
    final List<RunMarkers> held = new ArrayList<>(1);
    @Nullable RunAttempt attempt;
  }

  /** Stands for the opening of a run, where a part's number would. */
  private static final int OPENING = -1;

  private final DueRun run;
  private final Job job;
  private final List<String> lockNames;
  private final int partitions;
  private final JobRegistry registry;
  private final ReentrantLock lock = new ReentrantLock();

  /** The parts that this call of the task has taken. */
  private final Map<Integer, RunPart> taken = new ConcurrentHashMap<>();

  private final DueRun.Progress progress;

  /** What is to be tried again, and skipped for this reason if its time runs out. */
  private final Map<Integer, RunOutcome> waiting = new ConcurrentHashMap<>();

  private final Queue<RunMarkers> heldForWholeRun = new ConcurrentLinkedQueue<>();

  RunClaimer(DueRun run, Job job, List<String> lockNames) {
    this.run = run;
    this.job = job;
    this.lockNames = lockNames;
    partitions = job.options().partitions();
    registry = run.registry;
    progress = run.progress(lockNames);
    progress.opened |= partitions == 1 && !run.manual;
  }

  /** The part that an event about a whole run names. */
  static int wholeRun(Job job) {
    return job.options().partitions() == 1 ? 0 : -1;
  }

  /** Goes on after a part has failed, and throws the first failure at the end. */
  public void forEachPart(PartWork work) throws Throwable {
    registry.workInProgress.incrementAndGet();
    try {
      claimAndRunParts(work);
    } finally {
      registry.workInProgress.decrementAndGet();
    }
  }

  private void claimAndRunParts(PartWork work) throws Throwable {
    Throwable first = null;
    boolean interrupted = false;
    for (int number = 0; number < partitions; number++) {
      RunPart part = claim(number);
      if (part == null) {
        continue;
      }
      try {
        work.run(part);
      } catch (Throwable failure) {
        if (first == null) {
          first = failure;
        } else if (first != failure) {
          first.addSuppressed(failure);
        }
      }
      if (partitions > 1) {
        part.endIfSuccessful();
      }
      // An interrupt that a part leaves behind would cost the next one its lock.
      if (Thread.interrupted()) {
        interrupted = true;
        if (registry.closing || run.schedules(job).stream().anyMatch(Schedule::isCancelled)) {
          break;
        }
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    if (first != null) {
      throw first;
    }
  }

  /** The part, if this node is to do it now. The caller must then tell it how the call ended. */
  public @Nullable RunPart claim(int number) {
    lock.lock();
    try {
      if (!progress.opened && number == 0 && !progress.decided.contains(OPENING)) {
        progress.opened = decide(OPENING, run.manual ? this::openByHand : this::openSplitRun);
      }
      RunPart earlier = taken.get(number);
      if (earlier != null) {
        return earlier.callAgain() ? earlier : null;
      }
      return progress.opened && !progress.decided.contains(number) ? claimNew(number) : null;
    } finally {
      lock.unlock();
    }
  }

  private @Nullable RunPart claimNew(int number) {
    Claim claim = new Claim();
    if (!decide(number, () -> claimPart(number, claim))) {
      return null;
    }
    String address = job.address(lockNames);
    RunAttempt attempt = claim.attempt;
    JobRun started =
        attempt != null
            ? attempt.run(address)
            : new JobRun(address, run.due.time(), 1, number, partitions, run.manual);
    RunPart part =
        new RunPart(
            run,
            job,
            started,
            attempt,
            () -> claim.held.forEach(this::markClaimed),
            () -> claim.held.forEach(this::finish));
    taken.put(number, part);
    run.started(job, started);
    return part;
  }

  private @Nullable RunOutcome claimPart(int number, Claim claim) {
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

  private void markClaimed(RunMarkers markers) {
    markers.markClaimed(registry.node.session(), run.due);
    registry.markerTaken();
  }

  /**
   * Asks, and returns whether this node may go on. The question gives null for yes, else why not.
   */
  private boolean decide(int number, Supplier<@Nullable RunOutcome> question) {
    RunOutcome obstacle;
    try {
      obstacle = question.get();
    } catch (SessionFailure unreachable) {
      // The session or the tables have logged it.
      obstacle = RunOutcome.UNAVAILABLE;
    }
    // The node that has taken a split run may not have said yet how it is split.
    boolean worthRetrying =
        obstacle == RunOutcome.ELSEWHERE
            ? number == OPENING && registry.claims
            : obstacle != RunOutcome.PAUSED;
    if (obstacle != null && worthRetrying && run.cause == DueRun.Cause.SCHEDULE) {
      waiting.put(number, obstacle);
      return false;
    }
    waiting.remove(number);
    progress.decided.add(number);
    if (obstacle != null) {
      skip(number, obstacle);
    }
    return obstacle == null;
  }

  private void skip(int number, RunOutcome reason) {
    RunRows rows = progress.rows;
    // The node that inserted a run's rows answers for the whole run. A single part is left waiting.
    boolean wholeRun = number == OPENING || (partitions == 1 && reason == RunOutcome.STILL_RUNNING);
    if (rows != null
        && rows.areOwn()
        && wholeRun
        && run.cause == DueRun.Cause.SCHEDULE
        && reason != RunOutcome.UNAVAILABLE) {
      rows.skipLater(markers().run(), 0, partitions, reason);
    }
    run.skipped(job, number == OPENING ? wholeRun(job) : number, reason, null);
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

  private void finish(RunMarkers markers) {
    markers.finish(registry.node.session(), !run.manual);
  }

  /** The call has moved on to other lock names. */
  void endSuccessfulParts() {
    taken.values().forEach(RunPart::endIfSuccessful);
  }

  /** The task has returned, so no retry can follow. A part may still be at work elsewhere. */
  void endCalls() {
    taken.values().forEach(RunPart::endAfterCalls);
    ended()
        .thenRun(
            () -> {
              for (RunMarkers markers; (markers = heldForWholeRun.poll()) != null; ) {
                finish(markers);
              }
            });
  }

  CompletableFuture<Void> ended() {
    return CompletableFuture.allOf(
        taken.values().stream().map(part -> part.ended).toArray(CompletableFuture[]::new));
  }

  /** Why something is waiting for another try. */
  Collection<RunOutcome> obstacles() {
    return waiting.values();
  }

  /** Skips whatever is still waiting. Never blocks. */
  void giveUp() {
    for (int number : Set.copyOf(waiting.keySet())) {
      RunOutcome reason = waiting.remove(number);
      if (reason != null && progress.decided.add(number)) {
        skip(number, reason);
      }
    }
  }
}
