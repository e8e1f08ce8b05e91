package io.github.namedlock.internal.tables;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.internal.server.SessionFailure;
import java.sql.Connection;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One node's attempt at a run, as its row shows it. The row is advanced only under the job's lock,
 * and is marked done before that is released. Every later write is on condition that no other
 * attempt has started since.
 *
 * <p>A retry by the application's own advice calls the method again within one attempt. Those calls
 * follow each other, though perhaps on different threads.
 */
public final class RunAttempt {

  private final Tables tables;
  private final RunRow waiting;
  private final boolean takenUp;
  private final JobOptions options;
  private final String node;
  private final Clock clock;
  private volatile @Nullable RunRow started;
  private volatile boolean workIsDone;

  /**
   * Writes nothing yet.
   *
   * @param waiting the row as it was found, or for a run by hand the one to insert
   * @param takenUp whether it is outside the schedule, so that a later one supersedes it
   */
  public RunAttempt(
      Tables tables,
      RunRow waiting,
      boolean takenUp,
      JobOptions options,
      String node,
      Clock clock) {
    this.tables = tables;
    this.waiting = waiting;
    this.takenUp = takenUp;
    this.options = options;
    this.node = node;
    this.clock = clock;
  }

  /** The run as the job's method is to see it. */
  public JobRun run(String job) {
    RunRecord record = waiting.record();
    return new JobRun(
        job,
        record.due(),
        record.attempt() + 1,
        record.partition(),
        record.partitions(),
        record.manual());
  }

  /** Whether the job's runs are tried again. */
  public boolean hasRetries() {
    return options.attempts() > 1;
  }

  /**
   * Called under the job's lock, before each call of its method.
   *
   * @param heldName a name that the lock holds on the server, if any
   * @return null if the method is to be called, else why not
   */
  public @Nullable RunOutcome start(@Nullable String heldName) {
    try {
      RunRow own = started;
      if (own != null) {
        return mayCallAgain(own) ? null : RunOutcome.ELSEWHERE;
      }
      if (takenUp && !tables.superseded(List.of(waiting)).isEmpty()) {
        return RunOutcome.ELSEWHERE;
      }
      own = waiting.started(node, clock.instant());
      boolean written;
      if (waiting.record().manual()) {
        own = heldName == null ? own : own.withRunningName(heldName);
        written = tables.insert(List.of(own));
      } else {
        // The job may have been paused during the wait for its lock.
        written = tables.replaceUnlessPaused(waiting, own);
      }
      // A statement whose answer was lost is sent again, and then finds its own work.
      if (written || findOwn(own) != null) {
        started = own;
        return null;
      }
      return tables.isPaused(waiting.jobKey()) ? RunOutcome.PAUSED : RunOutcome.ELSEWHERE;
    } catch (SessionFailure failure) {
      throw new NamedLockUnavailableException(
          "Could not record the start of "
              + this
              + ", so it did not run: "
              + failure.reason()
              + ".",
          failure.getCause());
    }
  }

  /** Only the row knows whether an earlier call has committed, as its answer may have been lost. */
  private boolean mayCallAgain(RunRow own) {
    RunRow now = findOwn(own);
    if (now != null && (workIsDone || now.state() == State.DONE)) {
      refuseSecondCommit();
    }
    return now != null;
  }

  /**
   * Called when the run is done and its work is about to be done again. A job with one attempt may.
   */
  public void refuseSecondCommit() {
    if (hasRetries()) {
      throw new NamedLockException(
          "Advice has called a job with attempts again, although "
              + this
              + " is done and may commit only once. Leave retries to the attempts."
              + " If the advice loops over tenants, put the tenant into the lock name.");
    }
  }

  /** The row as it is now, or null if another attempt has started. */
  private @Nullable RunRow findOwn(RunRow own) {
    RunRow now = tables.find(own.key());
    return now != null
            && now.attempt() == own.attempt()
            && Objects.equals(now.record().started(), own.record().started())
        ? now
        : null;
  }

  /** Marks the run done in the job's own transaction, which must be rolled back if this throws. */
  public void markDoneIn(Connection transaction) {
    writeDone(
        done -> tables.replaceSameAttempt(done, transaction, hasRetries()),
        "Its transaction was rolled back.");
  }

  /** Marks the run done by itself, once its work is. */
  public void markDone() {
    workIsDone = true;
    // A driver may count only the rows that changed, and a statement may be sent twice.
    writeDone(
        done -> tables.replaceSameAttempt(done) || findOwn(done) != null,
        hasRetries() ? "Its work is done, and may be done again." : "Its work is done.");
  }

  private void writeDone(Predicate<RunRow> write, String consequence) {
    RunRow done = requireNonNull(started).ended(State.DONE, RunOutcome.RAN, null, clock.instant());
    try {
      if (!write.test(done)) {
        throw new NamedLockException(
            "The row of "
                + this
                + " says that it is done already, or that another attempt has taken it over. "
                + consequence);
      }
    } catch (SessionFailure failure) {
      throw new NamedLockException(
          "Could not record the end of " + this + ": " + failure.reason() + ". " + consequence,
          failure.getCause());
    }
  }

  /**
   * Records how the last call ended, unless that was well. If the tables do not take it, the run is
   * found later as one whose node has died.
   */
  public void end(RunOutcome outcome, @Nullable Throwable exception) {
    if (outcome == RunOutcome.RAN || outcome == RunOutcome.ELSEWHERE) {
      return;
    }
    try {
      RunRow own = started;
      if (own != null) {
        endStarted(own, outcome, exception);
      } else if ((outcome == RunOutcome.BUSY || outcome == RunOutcome.FAILED)
          && !(exception instanceof NamedLockUnavailableException)) {
        tables.replace(waiting, waiting.failed(options, outcome, exception, clock.instant()));
      }
    } catch (SessionFailure logged) {
      // The run is reported with its own outcome, which is no success either.
    }
  }

  /** A commit can have gone through although it threw, so only the row knows whether it is done. */
  private void endStarted(RunRow own, RunOutcome outcome, @Nullable Throwable exception) {
    Instant now = clock.instant();
    for (RunRow row = own;
        row != null && row.attempt() == own.attempt();
        row = tables.find(own.key())) {
      RunRow next =
          workIsDone || row.state() == State.DONE
              ? own.ended(State.DONE, outcome, exception, now)
              : own.failed(options, outcome, exception, now);
      if (isWritten(row, next) || tables.replace(row, next)) {
        return;
      }
    }
  }

  private static boolean isWritten(RunRow row, RunRow next) {
    return row.record().outcome() == next.record().outcome()
        && Objects.equals(row.record().ended(), next.record().ended());
  }

  @Override
  public String toString() {
    return waiting.toString();
  }
}
