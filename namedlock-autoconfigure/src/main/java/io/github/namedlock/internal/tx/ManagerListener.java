package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.tx.hibernate.HibernateSession;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.util.CollectionUtils;

/** Tells the tracker of one manager's transactions, and puts the fence before their commits. */
public final class ManagerListener implements TransactionExecutionListener {
  private final PlatformTransactionManager manager;
  private final TransactionTracker tracker;
  private final Supplier<@Nullable CommitFence> fence;

  /**
   * Creates the listener for one manager.
   *
   * @param fence gives null during start-up, for as long as no lock can be held
   */
  public ManagerListener(
      PlatformTransactionManager manager,
      TransactionTracker tracker,
      Supplier<@Nullable CommitFence> fence) {
    this.manager = manager;
    this.tracker = tracker;
    this.fence = fence;
  }

  @Override
  public void afterBegin(TransactionExecution execution, @Nullable Throwable failure) {
    if (failure != null) {
      return;
    }
    if (execution.isNested()) {
      countSavepoints(1);
    } else {
      tracker.begin(manager, execution, execution.getTransactionName()).registerAsSynchronization();
      if (tracker.isUnderLock()) {
        Jpa.bypassCachesIf(() -> true);
      }
    }
  }

  @Override
  public void beforeCommit(TransactionExecution execution) {
    OpenTransaction transaction = tracker.find(execution);
    if (transaction != null) {
      CommitFence active = fence.get();
      if (active != null && !execution.isReadOnly()) {
        active.check(transaction);
      }
      // The fence has flushed, and only a later listener could change an entity now.
      HibernateSession flushed =
          transaction.fenced ? Jpa.hibernateSession(transaction.resource) : null;
      if (flushed != null && isLastListener()) {
        flushed.skipFlushAtCommit();
      }
      transaction.startCompleting();
    }
  }

  private boolean isLastListener() {
    return manager instanceof ConfigurableTransactionManager configurable
        && CollectionUtils.lastElement(List.copyOf(configurable.getTransactionExecutionListeners()))
            == this;
  }

  @Override
  public void beforeRollback(TransactionExecution execution) {
    OpenTransaction transaction = tracker.find(execution);
    if (transaction != null) {
      transaction.startCompleting();
    }
  }

  @Override
  public void afterCommit(TransactionExecution execution, @Nullable Throwable failure) {
    end(execution, failure == null, failure != null && tracker.isUnderLock());
  }

  @Override
  public void afterRollback(TransactionExecution execution, @Nullable Throwable failure) {
    end(execution, false, failure != null);
  }

  private void end(TransactionExecution execution, boolean committed, boolean inDoubt) {
    OpenTransaction transaction = tracker.find(execution);
    if (transaction != null) {
      try {
        if (inDoubt || (transaction.fenced && !committed)) {
          transaction.rollBackUnlessEnded();
        }
      } finally {
        tracker.end(transaction, committed);
      }
    } else if (execution.isNested()) {
      countSavepoints(-1);
    }
  }

  private void countSavepoints(int change) {
    Object resource = OpenTransaction.boundResource(manager);
    for (OpenTransaction transaction : tracker.open()) {
      if (resource != null && transaction.resource == resource) {
        transaction.countSavepoints(change);
      }
    }
  }
}
