package io.github.namedlock.internal.jobs;

import io.github.namedlock.JobRun;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.tables.RunAttempt;
import io.github.namedlock.internal.tx.LockedCall;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A part of a run that this node has taken. A job that is not split has one. It ends, and is
 * reported, once no call is in it and no retry can follow. The monitor guards the fields.
 */
public final class RunPart {

  private final DueRun dueRun;
  private final Job job;
  private final JobRun run;

  /** Null without tables. */
  private final @Nullable RunAttempt attempt;

  private final Claims.Claim claim;
  private final long startedAt;
  final CompletableFuture<Void> ended = new CompletableFuture<>();
  private int calls = 1;
  private boolean ending;
  private boolean reported;

  /** Why the latest call did no work although it had its locks, if it did none. */
  private @Nullable RunOutcome obstacle;

  private RunOutcome outcome = RunOutcome.FAILED;
  private @Nullable Throwable exception;
  private long returnedAt;

  /** It starts with one call in it. */
  RunPart(DueRun dueRun, Job job, JobRun run, Claims.Claim claim) {
    this.dueRun = dueRun;
    this.job = job;
    this.run = run;
    this.claim = claim;
    attempt = claim.attempt();
    startedAt = dueRun.registry.node.nanoTime();
  }

  JobRun run() {
    return run;
  }

  /** Whether reporting how a call ended may have to write the part's row, and so block. */
  public boolean hasRow() {
    return attempt != null;
  }

  /**
   * Does the work of a call that has its locks.
   *
   * @param skipped gives the result if the part has been taken over, or its job paused, meanwhile
   */
  public @Nullable Object work(LockedCall call, RunTag.Work work, RunTag.Work skipped)
      throws Throwable {
    if (attempt != null) {
      RunOutcome found = call.start(attempt);
      synchronized (this) {
        obstacle = found;
      }
      if (found != null) {
        return skipped.proceed();
      }
      claim.takeMarker();
    }
    return CurrentRun.during(run, work);
  }

  /** The lock that it takes in place of one of the job's. A fixed format. */
  public String lockName(String jobsLock) {
    return run.partitions() == 1 ? jobsLock : jobsLock + ":part-" + run.partition();
  }

  /** Lets another call continue it. Of a split run, a retry repeats only the parts that failed. */
  synchronized boolean callAgain() {
    boolean again = run.partitions() == 1 || (calls == 0 && outcome != RunOutcome.RAN);
    calls += again ? 1 : 0;
    return again;
  }

  /** Each call reports how it ended, once. The last decides the outcome. */
  public void callEnded(RunOutcome outcome, @Nullable Throwable exception) {
    synchronized (this) {
      calls--;
      this.outcome = obstacle != null ? obstacle : outcome;
      this.exception = exception;
      returnedAt = dueRun.registry.node.nanoTime();
    }
    endIfOver();
  }

  void endIfSuccessful() {
    synchronized (this) {
      ending |= calls == 0 && outcome == RunOutcome.RAN;
    }
    endIfOver();
  }

  /** No further call will come, though one may still be in it. */
  void endAfterCalls() {
    synchronized (this) {
      ending = true;
    }
    endIfOver();
  }

  private void endIfOver() {
    RunOutcome last;
    Throwable failure;
    Duration duration;
    synchronized (this) {
      if (!ending || calls > 0 || reported) {
        return;
      }
      reported = true;
      last = outcome;
      failure = exception;
      duration = Duration.ofNanos(returnedAt - startedAt);
    }
    try {
      if (attempt != null) {
        attempt.end(last, failure);
      }
    } finally {
      report(last, duration, failure);
    }
  }

  private void report(RunOutcome last, Duration duration, @Nullable Throwable failure) {
    try {
      claim.finish();
      dueRun.ended(job, run, last, duration, failure);
    } finally {
      ended.complete(null);
    }
  }
}
