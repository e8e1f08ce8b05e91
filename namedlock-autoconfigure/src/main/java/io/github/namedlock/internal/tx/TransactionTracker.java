package io.github.namedlock.internal.tx;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * The one class that knows which transactions each thread has open. {@link ManagerListener} tells
 * it, and the release of locks, the commit fence and the stale-read check ask it. Every method is
 * about the current thread.
 */
public final class TransactionTracker {

  private static final class ThreadState {
    /** Outermost first. */
    final List<OpenTransaction> open = new ArrayList<>();

    /** The name of the transaction that ended last, if it committed behind the fence. */
    @Nullable String lastCommit;

    long lastCommitAt;

    /** Of the latest call of a job whose runs have rows. */
    @Nullable JobCommit jobCommit;
  }

  private final ThreadLocal<ThreadState> threads = ThreadLocal.withInitial(ThreadState::new);
  private final BooleanSupplier underLock;

  /**
   * Creates a tracker.
   *
   * @param underLock says whether the current thread holds a lock
   */
  public TransactionTracker(BooleanSupplier underLock) {
    this.underLock = underLock;
  }

  boolean isUnderLock() {
    return underLock.getAsBoolean();
  }

  /** All open transactions, suspended ones too, outermost first. */
  List<OpenTransaction> open() {
    List<OpenTransaction> open = threads.get().open;
    // Listeners do not hear of every transaction that ends in doubt.
    open.removeIf(OpenTransaction::isGone);
    return open;
  }

  /**
   * The transactions that work can use now, outermost first. That is more than Spring's current
   * one: a transaction is still in reach inside another manager's, and in its own callbacks.
   */
  List<OpenTransaction> inReach() {
    List<OpenTransaction> open = open();
    if (open.isEmpty()) {
      return List.of();
    }
    List<OpenTransaction> inReach = new ArrayList<>(open);
    inReach.removeIf(transaction -> isSuspended(transaction, open));
    return inReach;
  }

  private static boolean isSuspended(OpenTransaction transaction, List<OpenTransaction> open) {
    if (transaction.resource != null) {
      return OpenTransaction.boundResource(transaction.manager) != transaction.resource;
    }
    if (transaction.manager == null) {
      return !transaction.isCurrent();
    }
    List<OpenTransaction> later = open.subList(open.indexOf(transaction) + 1, open.size());
    return !TransactionSynchronizationManager.isActualTransactionActive()
        || later.stream().anyMatch(inner -> inner.manager == transaction.manager);
  }

  @Nullable OpenTransaction find(TransactionExecution execution) {
    for (OpenTransaction transaction : threads.get().open) {
      if (transaction.execution == execution) {
        return transaction;
      }
    }
    return null;
  }

  OpenTransaction begin(
      @Nullable PlatformTransactionManager manager,
      @Nullable TransactionExecution execution,
      @Nullable String name) {
    OpenTransaction transaction =
        new OpenTransaction(manager, execution, Objects.toString(name, ""), underLock);
    List<OpenTransaction> open = open();
    JobCommit jobCommit = threads.get().jobCommit;
    // One inside the job's own can be of another class's method with the same name.
    if (jobCommit != null
        && jobCommit.starts(transaction.name)
        && open.stream().noneMatch(outer -> outer.jobCommit == jobCommit)) {
      transaction.jobCommit = jobCommit;
    }
    open.add(transaction);
    return transaction;
  }

  /** Has the job told of the transaction that its method is about to start. */
  void expect(JobCommit jobCommit) {
    threads.get().jobCommit = jobCommit;
  }

  /**
   * Starts to follow Spring's current transaction if no listener has told of it, as when its
   * manager is no bean.
   *
   * @return that transaction, or null if there is none that was unknown
   */
  @Nullable OpenTransaction adoptCurrent() {
    if (!TransactionSynchronizationManager.isActualTransactionActive()
        || !TransactionSynchronizationManager.isSynchronizationActive()
        || open().stream().anyMatch(OpenTransaction::isCurrent)) {
      return null;
    }
    OpenTransaction adopted =
        begin(null, null, TransactionSynchronizationManager.getCurrentTransactionName());
    adopted.registerAsSynchronization();
    return adopted;
  }

  void end(OpenTransaction transaction, boolean committed) {
    ThreadState thread = threads.get();
    thread.open.remove(transaction);
    thread.lastCommit = committed && transaction.fenced ? transaction.name : null;
    thread.lastCommitAt = System.nanoTime();
    if (committed && transaction.fenced && transaction.jobCommit != null) {
      transaction.jobCommit.afterCommit();
    }
    transaction.release();
  }

  /** The name of the last transaction to end after a time, if it committed behind the fence. */
  @Nullable String lastCommitAfter(long time) {
    ThreadState thread = threads.get();
    return thread.lastCommitAt - time >= 0 ? thread.lastCommit : null;
  }
}
