package io.github.namedlock.internal.tx;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.core.LocalHold;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.ReactiveTransaction;
import org.springframework.transaction.ReactiveTransactionManager;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * Puts the fence's plain check before the commits of a reactive manager, such as R2DBC's. Such a
 * transaction has no thread, so it finds the locked calls around it in its subscriber's context.
 * This needs a proxy, because a manager's listeners can neither see that context nor wait.
 */
public final class ReactiveManagerInterceptor implements MethodInterceptor {
  private final Supplier<@Nullable CommitFence> fence;

  public ReactiveManagerInterceptor(Supplier<@Nullable CommitFence> fence) {
    this.fence = fence;
  }

  /** The context for the work of a locked call. */
  public static Context within(LockedCall call, Context context) {
    List<LockedCall> calls = new ArrayList<>(callsIn(context));
    calls.add(call);
    return context.put(LockedCall.class, calls);
  }

  private static List<LockedCall> callsIn(ContextView context) {
    return context.<List<LockedCall>>getOrEmpty(LockedCall.class).orElse(List.of());
  }

  @Override
  public @Nullable Object invoke(MethodInvocation call) throws Throwable {
    if (call.getMethod().getName().equals("commit")
        && call.getThis() instanceof ReactiveTransactionManager manager
        && call.getArguments()[0] instanceof ReactiveTransaction transaction) {
      return Mono.deferContextual(context -> commit(manager, transaction, callsIn(context)));
    }
    return call.proceed();
  }

  private Mono<Void> commit(
      ReactiveTransactionManager manager, ReactiveTransaction transaction, List<LockedCall> calls) {
    List<LocalHold> holds = calls.stream().flatMap(call -> call.holdsInUse().stream()).toList();
    if (holds.isEmpty()
        || !transaction.isNewTransaction()
        || transaction.isReadOnly()
        || transaction.isRollbackOnly()) {
      return manager.commit(transaction);
    }
    return Mono.fromRunnable(() -> requireNonNull(fence.get()).confirm(holds))
        .subscribeOn(Schedulers.boundedElastic())
        .onErrorResume(refusal -> manager.rollback(transaction).then(Mono.error(refusal)))
        .then(Mono.defer(() -> manager.commit(transaction)));
  }
}
