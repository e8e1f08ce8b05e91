package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.core.Section;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Follows the transactions that manager beans have open on the current thread, outermost first. */
public final class OpenTransactions implements TransactionExecutionListener {
  private static final ThreadLocal<List<OpenTransaction>> OF_THREAD =
      ThreadLocal.withInitial(ArrayList::new);

  private final ResourceTransactionManager manager;
  private final BooleanSupplier underLock;

  /**
   * Creates the listener for one manager, to be added after the fence's.
   *
   * @param underLock says whether the current thread holds a lock
   */
  public OpenTransactions(ResourceTransactionManager manager, BooleanSupplier underLock) {
    this.manager = manager;
    this.underLock = underLock;
  }

  /** Whether work on this thread would join a transaction that is over. */
  static boolean isInCallback() {
    for (OpenTransaction open : OF_THREAD.get()) {
      if (open.isCompleting() && open.isInReach()) {
        return true;
      }
    }
    return false;
  }

  /** Whether a lock would still be held when the thread returns to a suspended transaction. */
  static boolean wouldOutlastSuspension() {
    boolean kept = false;
    for (OpenTransaction open : OF_THREAD.get()) {
      if (kept && !open.isInReach()) {
        return true;
      }
      kept |= open.isInReach() && !open.isCompleting();
    }
    return false;
  }

  /** Called before a section's work starts on this thread. */
  static void enter(Section section) {
    for (OpenTransaction open : OF_THREAD.get()) {
      open.enter(section);
    }
  }

  /** Called after a section's work has ended on this thread. */
  static void leave(Section section) {
    for (OpenTransaction open : OF_THREAD.get()) {
      open.leave(section);
    }
  }

  @Override
  public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
    if (failure != null) {
      return;
    }
    Object key = manager.getResourceFactory();
    Object resource = TransactionSynchronizationManager.getResource(key);
    List<OpenTransaction> all = OF_THREAD.get();
    if (transaction.isNested()) {
      all.forEach(open -> open.countSavepoint(key, 1));
    } else if (resource != null) {
      // Listeners do not hear of every transaction that ends in doubt.
      all.removeIf(earlier -> earlier.execution.isCompleted());
      OpenTransaction open = new OpenTransaction(transaction, key, resource, underLock);
      all.add(open);
      open.begin();
    }
  }

  @Override
  public void beforeCommit(TransactionExecution transaction) {
    for (OpenTransaction open : OF_THREAD.get()) {
      if (open.execution == transaction) {
        open.startCompleting();
      }
    }
  }

  @Override
  public void beforeRollback(TransactionExecution transaction) {
    beforeCommit(transaction);
  }

  @Override
  public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
    for (Iterator<OpenTransaction> all = OF_THREAD.get().iterator(); all.hasNext(); ) {
      OpenTransaction open = all.next();
      if (open.execution == transaction) {
        all.remove();
        open.releaseLocks();
      } else if (transaction.isNested()) {
        open.countSavepoint(manager.getResourceFactory(), -1);
      }
    }
  }

  @Override
  public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
    afterCommit(transaction, failure);
  }
}
