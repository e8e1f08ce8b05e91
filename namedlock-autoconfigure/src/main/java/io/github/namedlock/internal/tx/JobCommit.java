package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.core.LockScope;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.tables.RunAttempt;
import java.sql.Connection;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Marks a job's run done before its lock is released: inside the method's own transaction if that
 * is on the tables' server, and otherwise by itself. The call's thread uses it, and then whichever
 * thread ends the call.
 */
final class JobCommit {
  private static final AtomicBoolean warned = new AtomicBoolean();

  private final RunAttempt attempt;
  private final MethodTransaction method;
  private final LockScope scope;
  private boolean markedInTransaction;
  private volatile boolean committed;

  JobCommit(RunAttempt attempt, MethodTransaction method, LockScope scope) {
    this.attempt = attempt;
    this.method = method;
    this.scope = scope;
  }

  /** Whether the call is in progress on this thread, and starts a transaction of this name. */
  boolean starts(String transactionName) {
    return scope.isOnCurrentThread() && method.starts(transactionName);
  }

  /**
   * Called behind the fence, with the transaction's connection if that is on the tables' server.
   */
  void beforeCommit(@Nullable Connection connection) {
    if (committed) {
      // Retry advice can sit between the lock and the transaction.
      attempt.refuseSecondCommit();
    }
    if (connection != null) {
      attempt.markDoneIn(connection);
      markedInTransaction = true;
    } else if (attempt.hasRetries() && !isInProcess() && !warned.getAndSet(true)) {
      new BackgroundLog(JobCommit.class)
          .warn(
              "The transaction of "
                  + attempt
                  + " is not one of JDBC or Hibernate on the lock server, so the run is marked done"
                  + " only after the commit. A crash between the two has its work done again. This"
                  + " is not logged for further runs");
    }
  }

  private boolean isInProcess() {
    return LocalHold.sessions(scope.holds()).stream()
        .allMatch(session -> session.connection().isInProcess());
  }

  void afterCommit() {
    committed = true;
  }

  /** A checked exception commits, so a run can be done although the work did not succeed. */
  void beforeRelease(boolean succeeded) {
    if (committed ? !markedInTransaction : succeeded) {
      attempt.markDone();
    }
  }
}
