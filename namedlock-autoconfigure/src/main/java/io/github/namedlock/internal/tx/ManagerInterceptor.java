package io.github.namedlock.internal.tx;

import static java.util.Objects.requireNonNull;

import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;

/**
 * Does the job of a {@link ManagerListener}, from a proxy, for a manager that takes no listeners,
 * such as Spring Data's {@code ChainedTransactionManager}.
 */
public final class ManagerInterceptor implements MethodInterceptor {
  private final TransactionTracker tracker;
  private final Supplier<@Nullable CommitFence> fence;

  public ManagerInterceptor(TransactionTracker tracker, Supplier<@Nullable CommitFence> fence) {
    this.tracker = tracker;
    this.fence = fence;
  }

  @Override
  public @Nullable Object invoke(MethodInvocation call) throws Throwable {
    PlatformTransactionManager manager =
        (PlatformTransactionManager) requireNonNull(call.getThis());
    Object argument = call.getArguments().length == 1 ? call.getArguments()[0] : null;
    return switch (call.getMethod().getName()) {
      case "getTransaction" -> begin(manager, argument, call.proceed());
      case "commit", "rollback" ->
          argument instanceof TransactionStatus status
              ? end(manager, status, call)
              : call.proceed();
      default -> call.proceed();
    };
  }

  private @Nullable Object begin(
      PlatformTransactionManager manager, @Nullable Object argument, @Nullable Object result) {
    if (result instanceof TransactionStatus status
        && status.isNewTransaction()
        // A manager that only passes the call on returns a transaction that is known already.
        && tracker.find(status) == null) {
      TransactionDefinition definition =
          argument instanceof TransactionDefinition given
              ? given
              : TransactionDefinition.withDefaults();
      if (!definition.isReadOnly()) {
        tracker.begin(manager, status, definition.getName());
      }
    }
    return result;
  }

  private @Nullable Object end(
      PlatformTransactionManager manager, TransactionStatus status, MethodInvocation call)
      throws Throwable {
    OpenTransaction transaction = tracker.find(status);
    if (transaction == null || transaction.manager != manager) {
      return call.proceed();
    }
    boolean committed = false;
    try {
      boolean commits = call.getMethod().getName().equals("commit") && !status.isRollbackOnly();
      if (commits) {
        checkOrRollBack(manager, status, transaction);
      }
      Object result = call.proceed();
      committed = commits;
      return result;
    } finally {
      tracker.end(transaction, committed);
    }
  }

  private void checkOrRollBack(
      PlatformTransactionManager manager, TransactionStatus status, OpenTransaction transaction) {
    CommitFence active = fence.get();
    try {
      if (active != null) {
        active.check(transaction);
      }
    } catch (RuntimeException refusal) {
      manager.rollback(status);
      throw refusal;
    }
  }
}
