package io.github.namedlock.transaction;

import io.github.namedlock.engine.Section;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A transaction of a manager bean, followed through the two stretches in which work can still write
 * on its connection but cannot register a synchronization with it: while another manager's
 * transaction runs inside it, and in the callbacks after its commit or rollback.
 */
public final class OpenTransaction implements TransactionSynchronization {
  private static final ThreadLocal<List<OpenTransaction>> OF_THREAD =
      ThreadLocal.withInitial(ArrayList::new);

  private final TransactionExecution execution;
  private final Object key;
  private final Object resource;
  private final BooleanSupplier underLock;
  private final Kept kept = new Kept();
  private boolean innermost;

  /** Past the fence. */
  private boolean completing;

  /** Known to be committed or rolled back, so that whatever is pending is from a callback. */
  private boolean ended;

  private OpenTransaction(
      TransactionExecution execution, Object key, Object resource, BooleanSupplier underLock) {
    this.execution = execution;
    this.key = key;
    this.resource = resource;
    this.underLock = underLock;
  }

  /**
   * The listener for one manager, to be added after the fence's.
   *
   * @param underLock says whether the current thread holds a lock
   */
  public static TransactionExecutionListener listener(
      ResourceTransactionManager manager, BooleanSupplier underLock) {
    return new TransactionExecutionListener() {
      @Override
      public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
        Object key = manager.getResourceFactory();
        Object resource = TransactionSynchronizationManager.getResource(key);
        if (failure == null && resource != null && !transaction.isNested()) {
          new OpenTransaction(transaction, key, resource, underLock).begin();
        }
      }

      @Override
      public void beforeCommit(TransactionExecution transaction) {
        with(transaction, open -> open.completing = true);
      }

      @Override
      public void beforeRollback(TransactionExecution transaction) {
        beforeCommit(transaction);
      }

      @Override
      public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
        with(transaction, OpenTransaction::forget);
      }

      @Override
      public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
        afterCommit(transaction, failure);
      }
    };
  }

  private static void with(TransactionExecution execution, Consumer<OpenTransaction> action) {
    for (OpenTransaction open : OF_THREAD.get()) {
      if (open.execution == execution) {
        action.accept(open);
        return;
      }
    }
  }

  /** Whether work on this thread would join a transaction that is over. */
  static boolean isInCallback() {
    return any(open -> open.completing && open.isInReach());
  }

  /** Whether this thread will return to a transaction that cannot be examined now. */
  static boolean isAnySuspended() {
    return any(open -> !open.execution.isCompleted() && !open.isInReach());
  }

  private static boolean any(Predicate<OpenTransaction> test) {
    for (OpenTransaction open : OF_THREAD.get()) {
      if (test.test(open)) {
        return true;
      }
    }
    return false;
  }

  /** Keeps a section's locks for the transactions that run around the innermost one. */
  static void keepForEnclosing(Section section) {
    for (OpenTransaction open : OF_THREAD.get()) {
      if (!open.innermost && !open.completing && open.isInReach() && section.isOnCurrentThread()) {
        open.kept.add(section);
      }
    }
  }

  /**
   * Commits what work in a callback has written. The connection's clean-up would do it too, but
   * after the work's locks are released.
   */
  static void commitCallbackWrites() {
    for (OpenTransaction open : OF_THREAD.get()) {
      if (open.ended && open.isInReach()) {
        open.settle(true);
      }
    }
  }

  private void begin() {
    // Listeners do not hear of every transaction that ends in doubt.
    OF_THREAD.get().removeIf(earlier -> earlier.execution.isCompleted());
    OF_THREAD.get().add(this);
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      innermost = true;
      TransactionSynchronizationManager.registerSynchronization(this);
    }
  }

  /** False inside a new transaction of the same manager, which unbinds the old resource. */
  private boolean isInReach() {
    return !execution.isCompleted()
        && TransactionSynchronizationManager.getResource(key) == resource;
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
  public void afterCommit() {
    ended = completing;
  }

  @Override
  public void afterCompletion(int status) {
    if (!completing && status != STATUS_COMMITTED) {
      // A callback refused the commit. After a TransactionException Spring rolls nothing back, and
      // the connection's clean-up would commit it all, past the fence.
      completing = true;
      ended = underLock.getAsBoolean() && settle(false);
    }
    ended |= completing && status != STATUS_UNKNOWN;
    kept.release();
  }

  /** Commits or rolls back what is pending on a JDBC manager's connection, and says if it did. */
  private boolean settle(boolean commit) {
    if (!(resource instanceof ConnectionHolder holder)) {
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

  /** With synchronization turned off, this is all that is heard of the end. */
  private void forget() {
    OF_THREAD.get().remove(this);
    kept.release();
  }
}
