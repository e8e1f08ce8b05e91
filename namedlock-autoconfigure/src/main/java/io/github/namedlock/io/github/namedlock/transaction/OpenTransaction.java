package io.github.namedlock.transaction;

import io.github.namedlock.engine.Section;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.PlatformTransactionManager;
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
  private final Kept untilCompletion = new Kept();
  private final Kept untilAfterCallbacks = new Kept();
  private boolean innermost;
  private boolean completing;
  private boolean inDoubt;

  private OpenTransaction(TransactionExecution execution, Object key, Object resource) {
    this.execution = execution;
    this.key = key;
    this.resource = resource;
  }

  /**
   * Must be the manager's first listener, or one that throws would keep it from releasing locks.
   */
  public static TransactionExecutionListener listener(PlatformTransactionManager manager) {
    return new TransactionExecutionListener() {
      @Override
      public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
        if (failure == null
            && !transaction.isNested()
            && manager instanceof ResourceTransactionManager local) {
          begin(transaction, local.getResourceFactory());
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
        with(transaction, open -> open.end(failure == null));
      }

      @Override
      public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
        afterCommit(transaction, failure);
      }
    };
  }

  private static void begin(TransactionExecution execution, Object key) {
    Object resource = TransactionSynchronizationManager.getResource(key);
    if (resource == null) {
      return;
    }
    OpenTransaction open = new OpenTransaction(execution, key, resource);
    // Listeners do not hear of every transaction that ends in doubt.
    OF_THREAD.get().removeIf(earlier -> earlier.execution.isCompleted());
    OF_THREAD.get().add(open);
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      open.innermost = true;
      TransactionSynchronizationManager.registerSynchronization(open);
    }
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
    for (OpenTransaction open : OF_THREAD.get()) {
      if (open.completing && open.isInReach()) {
        return true;
      }
    }
    return false;
  }

  /**
   * Keeps a section's locks for each transaction that its work can write in, but for the innermost
   * running one.
   *
   * @param apart whether the work suspends the caller's transaction
   */
  static void keep(Section section, boolean apart) {
    for (OpenTransaction open : OF_THREAD.get()) {
      boolean needed =
          open.completing
              ? !apart && !open.inDoubt && open.resource instanceof ConnectionHolder
              : !open.innermost;
      if (needed && open.isInReach() && section.isOnCurrentThread()) {
        (open.completing ? open.untilAfterCallbacks : open.untilCompletion).add(section);
      }
    }
  }

  /** False inside a new transaction of the same manager, which unbinds the old resource. */
  private boolean isInReach() {
    return !execution.isCompleted()
        && TransactionSynchronizationManager.getResource(key) == resource;
  }

  /** Right after the fence. */
  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE + 1;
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
  public void afterCompletion(int status) {
    completing = true;
    inDoubt = status == STATUS_UNKNOWN;
    untilCompletion.release();
    if (inDoubt) {
      untilAfterCallbacks.release();
    }
  }

  /** What callbacks wrote would be committed as the connection is cleaned up, which is too late. */
  private void end(boolean cleanly) {
    OF_THREAD.get().remove(this);
    try {
      if (cleanly && !untilAfterCallbacks.isEmpty()) {
        ((ConnectionHolder) resource).getConnection().commit();
      }
    } catch (SQLException e) {
      LogFactory.getLog(OpenTransaction.class)
          .error("Could not commit what locked work wrote in a transaction's callback", e);
    } finally {
      untilCompletion.release();
      untilAfterCallbacks.release();
    }
  }
}
