package io.github.namedlock.internal.tx;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.internal.core.Section;
import io.github.namedlock.internal.server.Names;
import java.sql.SQLException;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.Ordered;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.SimpleConnectionHandle;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Makes locks outlive their work's writes in the two stretches where work can still use a
 * transaction's connection but cannot register a synchronization with it: while another manager's
 * transaction runs inside it, and in the callbacks after its commit or rollback. What is pending
 * after those would be committed as the connection is cleaned up, with the locks long released.
 */
final class OpenTransaction implements TransactionSynchronization {

  private enum Phase {
    RUNNING,
    /** Past the fence, with an outcome that is not known. */
    COMPLETING,
    /** Neither committed nor rolled back, as when a callback throws a TransactionException. */
    ABANDONED,
    /** Committed or rolled back, so that whatever is pending is from a callback. */
    ENDED
  }

  final TransactionExecution execution;

  private final Object key;
  private final Object resource;
  private final BooleanSupplier underLock;
  private final Kept kept = new Kept();
  private Phase phase = Phase.RUNNING;
  private boolean innermost;
  private boolean endAnnounced;
  private int savepoints;

  OpenTransaction(
      TransactionExecution execution, Object key, Object resource, BooleanSupplier underLock) {
    this.execution = execution;
    this.key = key;
    this.resource = resource;
    this.underLock = underLock;
  }

  void begin() {
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      innermost = true;
      TransactionSynchronizationManager.registerSynchronization(this);
    }
  }

  /** False inside a new transaction of the same manager, which unbinds the old resource. */
  boolean isInReach() {
    return !execution.isCompleted()
        && TransactionSynchronizationManager.getResource(key) == resource;
  }

  boolean isCompleting() {
    return phase != Phase.RUNNING;
  }

  void startCompleting() {
    phase = Phase.COMPLETING;
  }

  void countSavepoint(Object factory, int change) {
    if (factory == key && isInReach()) {
      savepoints += change;
    }
  }

  void enter(Section section) {
    if (isCompleting() && savepoints > 0 && isInReach()) {
      throw new NamedLockException(
          "Lock "
              + Names.quote(section.name())
              + " was asked for in a NESTED part of a transaction that is over, as in an"
              + " after-commit listener. Its writes would be committed after the lock is released,"
              + " or never. Use Propagation.REQUIRES_NEW in place of NESTED.");
    }
    if (phase == Phase.ABANDONED && isInReach()) {
      rollBack();
    }
    keepIfEnclosing(section);
  }

  void leave(Section section) {
    keepIfEnclosing(section);
    if (phase == Phase.ENDED && isInReach()) {
      settle(true);
    }
  }

  private void keepIfEnclosing(Section section) {
    if (phase == Phase.RUNNING && !innermost && isInReach() && section.isOnCurrentThread()) {
      kept.add(section);
    }
  }

  void releaseLocks() {
    kept.release();
  }

  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE;
  }

  @Override
  public void suspend() {
    innermost = false;
  }

  @Override
  public void resume() {
    innermost = true;
  }

  @Override
  public void beforeCompletion() {
    endAnnounced = true;
  }

  // An application's tests may fire these two by hand, in a transaction that goes on.

  @Override
  public void afterCommit() {
    if (phase == Phase.COMPLETING) {
      phase = Phase.ENDED;
    }
  }

  @Override
  public void afterCompletion(int status) {
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      return;
    }
    if (endAnnounced) {
      phase = status == STATUS_UNKNOWN ? Phase.COMPLETING : Phase.ENDED;
    } else {
      phase = Phase.ABANDONED;
      if (underLock.getAsBoolean()) {
        rollBack();
      }
    }
    releaseLocks();
  }

  private void rollBack() {
    phase = settle(false) ? Phase.ENDED : Phase.COMPLETING;
  }

  /**
   * Commits or rolls back what is pending, and says whether it did. Only a JDBC manager's clean-up
   * would commit it, and not on a connection that is on loan from a JPA transaction.
   */
  private boolean settle(boolean commit) {
    if (!(resource instanceof ConnectionHolder holder
        && holder.getConnectionHandle() instanceof SimpleConnectionHandle)) {
      return false;
    }
    try {
      if (commit) {
        holder.getConnection().commit();
      } else {
        holder.getConnection().rollback();
      }
      return true;
    } catch (SQLException e) {
      LogFactory.getLog(OpenTransaction.class)
          .warn(
              "Could not "
                  + (commit ? "commit" : "roll back")
                  + " locked work at the end of a transaction",
              e);
      return false;
    }
  }
}
