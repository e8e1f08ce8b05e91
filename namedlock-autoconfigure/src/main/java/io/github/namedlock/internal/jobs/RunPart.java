package io.github.namedlock.internal.jobs;

import io.github.namedlock.JobRun;
import io.github.namedlock.RunOutcome;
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
  private final Runnable onEnd;
  private final long startedAt;
  final CompletableFuture<Void> ended = new CompletableFuture<>();
  private int calls = 1;
  private boolean ending;
  private boolean reported;
  private RunOutcome outcome = RunOutcome.FAILED;
  private @Nullable Throwable exception;
  private long returnedAt;

  /** It starts with one call in it. */
  RunPart(DueRun dueRun, Job job, JobRun run, Runnable onEnd) {
    this.dueRun = dueRun;
    this.job = job;
    this.run = run;
    this.onEnd = onEnd;
    startedAt = dueRun.registry.node.nanoTime();
  }

  public JobRun run() {
    return run;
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
      this.outcome = outcome;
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
    Runnable report;
    synchronized (this) {
      if (!ending || calls > 0 || reported) {
        return;
      }
      reported = true;
      RunOutcome last = outcome;
      Throwable failure = exception;
      Duration duration = Duration.ofNanos(returnedAt - startedAt);
      report = () -> dueRun.ended(job, run.partition(), last, duration, failure);
    }
    try {
      onEnd.run();
      report.run();
    } finally {
      ended.complete(null);
    }
  }
}
