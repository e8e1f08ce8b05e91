package io.github.namedlock.internal.jobs;

import io.github.namedlock.JobRun;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.tables.RunAttempt;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which parts of one run this node does, in one call of the task and for one set of lock
 * names, and hands them out one at a time. Its lock guards the fields, and is held while the server
 * is asked.
 *
 * <p>{@link Claims} does the asking.
 */
public final class RunClaimer {

  /** Runs one part under its locks, and tells the part how that ended. */
  public interface PartWork {
    void run(RunPart part) throws Throwable;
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
  private final Claims claims;

  /** What is to be tried again, and skipped for this reason if its time runs out. */
  private final Map<Integer, RunOutcome> waiting = new ConcurrentHashMap<>();

  RunClaimer(DueRun run, Job job, List<String> lockNames) {
    this.run = run;
    this.job = job;
    this.lockNames = lockNames;
    partitions = job.options().partitions();
    registry = run.registry;
    progress = run.progress(lockNames);
    claims = new Claims(run, job, lockNames);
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
        progress.opened = decide(OPENING, claims::open);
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
    Claims.Claim claim = claims.newClaim();
    if (!decide(number, () -> claims.claimPart(number, claim))) {
      return null;
    }
    String address = job.address(lockNames);
    RunAttempt attempt = claim.attempt();
    JobRun started =
        attempt != null
            ? attempt.run(address)
            : new JobRun(address, run.due.time(), 1, number, partitions, run.manual);
    RunPart part = new RunPart(run, job, started, claim);
    taken.put(number, part);
    run.started(job, started);
    return part;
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
    // A single part of a split run is left waiting, as another node may be about to start it.
    if (number == OPENING || (partitions == 1 && reason == RunOutcome.STILL_RUNNING)) {
      claims.skippedWholeRun(reason);
    }
    run.skipped(job, number == OPENING ? wholeRun(job) : number, reason, null);
  }

  /** The call has moved on to other lock names. */
  void endSuccessfulParts() {
    taken.values().forEach(RunPart::endIfSuccessful);
  }

  /** The task has returned, so no retry can follow. A part may still be at work elsewhere. */
  void endCalls() {
    taken.values().forEach(RunPart::endAfterCalls);
    ended().thenRun(claims::finishWholeRun);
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
