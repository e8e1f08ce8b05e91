package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.server.BackgroundLog;
import java.sql.SQLException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * One transaction, from its start until its last callback has run, with the locks and guards that
 * must last as long. It is also a synchronization of that transaction, because a manager's
 * listeners hear neither of a suspension nor of every end. Only its own thread uses it.
 */
final class OpenTransaction implements TransactionSynchronization {

  private enum Phase {
    RUNNING,
    /** Past the fence, with an outcome that is not known. */
    COMPLETING,
    /** Neither committed nor rolled back, as when a callback throws a TransactionException. */
    ABANDONED,
    /** Committed or rolled back, so that whatever is pending is from a callback. */
    ENDED,
    /** Its connection has been destroyed, because it could not be rolled back. */
    DESTROYED
  }

  /** Null, like the execution, if the manager is no bean and so tells of nothing. */
  final @Nullable PlatformTransactionManager manager;

  final @Nullable TransactionExecution execution;

  /** The class and method that started it, or empty if code did. */
  final String name;

  /** The level that it asked for, or null if it has its connection's default. */
  final @Nullable Integer isolation =
      TransactionSynchronizationManager.getCurrentTransactionIsolationLevel();

  /** The holder of its connection or {@code EntityManager}. A JTA transaction has none. */
  final @Nullable Object resource;

  final TransactionLocks locks = new TransactionLocks();
  final TransactionGuards guards = new TransactionGuards();
  final VersionConflicts versionConflicts = new VersionConflicts();

  /** Whether the fence has let its commit pass. */
  boolean fenced;

  /** Set if it is the own transaction of a job whose runs have rows. */
  @Nullable JobCommit jobCommit;

  private final BooleanSupplier underLock;
  private Phase phase = Phase.RUNNING;
  private boolean synchronizing;
  private boolean endAnnounced;
  private boolean released;
  private int savepoints;

  /** None of what it has read is older than this {@link System#nanoTime}. Null if not known. */
  private @Nullable Long freshSince;

  OpenTransaction(
      @Nullable PlatformTransactionManager manager,
      @Nullable TransactionExecution execution,
      String name,
      BooleanSupplier underLock) {
    this.manager = manager;
    this.execution = execution;
    this.name = name;
    this.underLock = underLock;
    resource = boundResource(manager);
    freshSince = execution == null ? null : System.nanoTime();
  }

  /** What a manager has bound to the thread now. */
  static @Nullable Object boundResource(@Nullable Object manager) {
    return manager instanceof ResourceTransactionManager local
        ? TransactionSynchronizationManager.getResource(local.getResourceFactory())
        : null;
  }

  void registerAsSynchronization() {
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      synchronizing = true;
      TransactionSynchronizationManager.registerSynchronization(this);
    }
  }

  /** Whether it is the transaction that Spring calls the current one. */
  boolean isCurrent() {
    return synchronizing;
  }

  /** Whether Spring has finished with it. */
  boolean isGone() {
    return execution == null ? released : execution.isCompleted();
  }

  /** Whether its commit or rollback has begun, so that only callbacks can still be running. */
  boolean isOver() {
    return phase != Phase.RUNNING;
  }

  /** Whether it will still release a lock that it is given now, after its work's writes. */
  boolean canKeepLocks() {
    return synchronizing || !isOver();
  }

  void startCompleting() {
    phase = Phase.COMPLETING;
  }

  void countSavepoints(int change) {
    savepoints += change;
  }

  boolean hasSavepoint() {
    return savepoints > 0;
  }

  boolean isFreshAsOf(long time) {
    return freshSince != null && freshSince - time > 0;
  }

  void markFresh() {
    freshSince = System.nanoTime();
  }

  /**
   * Spring would commit what a callback has written as it cleans the connection up, with the locks
   * long released. So that is committed here, or else rolled back.
   */
  void commitCallbackWrites() throws SQLException {
    if (phase == Phase.ENDED) {
      try {
        BoundConnections.commit(resource);
      } catch (SQLException e) {
        rollBack();
        throw e;
      }
    }
  }

  /** The same clean-up would commit an abandoned transaction. */
  void rollBackIfAbandoned() {
    if (phase == Phase.ABANDONED) {
      rollBack();
    }
  }

  /**
   * After a commit or rollback that has failed. The clean-up would commit what is pending, or leave
   * it and its snapshot to the connection's next user, who may be a lock's next holder.
   */
  void rollBackUnlessEnded() {
    if (phase != Phase.ENDED && phase != Phase.DESTROYED) {
      rollBack();
    }
  }

  private void rollBack() {
    try {
      BoundConnections.rollBack(resource);
      phase = Phase.ENDED;
    } catch (SQLException e) {
      phase = Phase.DESTROYED;
      // The caller is about to get the exception that led here.
      new BackgroundLog(OpenTransaction.class)
          .warn("Could not roll a transaction back, so its connection was destroyed", e);
    }
  }

  /** Lets go of its guards and locks. A second call does nothing. */
  void release() {
    released = true;
    try {
      guards.release();
    } finally {
      if (!locks.isEmpty()) {
        locks.release();
        Jpa.bypassCachesIf(underLock);
      }
    }
  }

  /** It runs first, or a transaction in another callback would wait for the guards. */
  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE;
  }

  @Override
  public void suspend() {
    synchronizing = false;
  }

  @Override
  public void resume() {
    synchronizing = true;
  }

  @Override
  public void beforeCompletion() {
    endAnnounced = true;
  }

  // An application's tests may fire these two by hand, in a transaction that goes on.

  @Override
  public void afterCommit() {
    guards.release();
    if (phase == Phase.COMPLETING) {
      phase = Phase.ENDED;
    }
  }

  @Override
  public void afterCompletion(int status) {
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      return;
    }
    synchronizing = false;
    // Hibernate hides a rollback that fails after a failed commit, so that counts as in doubt too.
    boolean inDoubt = status == STATUS_UNKNOWN || (fenced && status != STATUS_COMMITTED);
    if (!endAnnounced) {
      phase = Phase.ABANDONED;
    } else {
      phase = inDoubt ? Phase.COMPLETING : Phase.ENDED;
    }
    try {
      if (underLock.getAsBoolean()) {
        if (status == STATUS_UNKNOWN && endAnnounced && resource == null) {
          BoundConnections.destroyAll();
        }
        rollBackUnlessEnded();
      }
    } finally {
      release();
    }
  }
}
