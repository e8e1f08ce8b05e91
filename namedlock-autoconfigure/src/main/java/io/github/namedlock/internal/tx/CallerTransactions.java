package io.github.namedlock.internal.tx;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.internal.core.LockPlan;
import io.github.namedlock.internal.core.LockScope;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.tables.RunAttempt;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes a call's locks outlive what its work writes in the transactions around it. Each transaction
 * in reach keeps them until it completes. In a callback after that, the writes are committed as the
 * call ends.
 */
final class CallerTransactions {
  private final TransactionTracker tracker;
  private final CommitFence fence;

  CallerTransactions(TransactionTracker tracker, CommitFence fence) {
    this.tracker = tracker;
    this.fence = fence;
  }

  /** Called before the call waits. It refuses work whose writes its locks could not outlive. */
  void prepare(LockPlan plan, MethodTransaction method) {
    List<OpenTransaction> transactions = inReach();
    for (OpenTransaction transaction : transactions) {
      if (transaction.isOver() && method.writesInCallers()) {
        throw tooLate(
            plan,
            "by a method that would join",
            "Give the locked method Propagation.REQUIRES_NEW.");
      }
      if (transaction.isOver() && transaction.hasSavepoint()) {
        throw tooLate(
            plan, "in a NESTED part of", "Use Propagation.REQUIRES_NEW in place of NESTED.");
      }
      transaction.rollBackIfAbandoned();
    }
    if (plan.mayWait() && transactions.isEmpty()) {
      BoundConnections.releaseIdle();
    }
  }

  private static NamedLockException tooLate(LockPlan plan, String where, String fix) {
    return new NamedLockException(
        "Lock "
            + plan.name()
            + " was asked for "
            + where
            + " a transaction that is over, as in an after-commit listener. Its writes would be"
            + " committed after the lock is released, or never. "
            + fix,
        null,
        plan.name().onServer());
  }

  /** Does nothing unless the current thread owns the scope. */
  void keepLocks(LockScope scope) {
    for (OpenTransaction transaction : inReach()) {
      if (transaction.canKeepLocks() && scope.isOnCurrentThread()) {
        transaction.locks.keep(scope);
      }
    }
  }

  /**
   * Called when the work has ended on this thread.
   *
   * @return what the caller must hear if its writes could not be committed, or null
   */
  @Nullable NamedLockException commitCallbackWrites(LockScope scope) {
    if (scope.holds().isEmpty()) {
      return null;
    }
    LockName lock = scope.holds().get(0).name();
    NamedLockException failure = null;
    for (OpenTransaction transaction : inReach()) {
      try {
        transaction.commitCallbackWrites();
      } catch (SQLException e) {
        failure =
            new NamedLockException(
                "Could not commit what was written under lock "
                    + lock
                    + " after the end of the caller's transaction. Those writes may be lost.",
                e,
                lock.onServer());
      }
    }
    return failure;
  }

  /** Whether the last thing that the thread did since a time was the method's own fenced commit. */
  boolean endedWithOwnCommit(MethodTransaction method, long since) {
    return method.starts(tracker.lastCommitAfter(since));
  }

  /** Has a job's run marked done with the commit of the method's own transaction. */
  JobCommit expectJobCommit(RunAttempt attempt, MethodTransaction method, LockScope scope) {
    if (attempt.hasRetries() && !method.suspendsCaller() && !inReach().isEmpty()) {
      throw new NamedLockException(
          "A job with attempts was called inside a transaction, whose commit would come after its"
              + " run is marked done. So "
              + attempt
              + " did not start. Order the advice that starts the transaction after the lock's.",
          null,
          scope.name());
    }
    JobCommit jobCommit = new JobCommit(attempt, method, scope);
    tracker.expect(jobCommit);
    return jobCommit;
  }

  private List<OpenTransaction> inReach() {
    OpenTransaction adopted = tracker.adoptCurrent();
    if (adopted != null) {
      fence.checkAtCommit(adopted);
    }
    return tracker.inReach();
  }
}
