package io.github.namedlock.internal.method;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.tx.LockedCall;
import io.github.namedlock.internal.tx.Locker;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/** Runs a locked method under its locks, and keeps them until its work has ended. */
final class LockInterceptor implements MethodInterceptor {
  private final LockedMethods methods;
  private final Supplier<Locker> locker;

  LockInterceptor(LockedMethods methods, Supplier<Locker> locker) {
    this.methods = methods;
    this.locker = locker;
  }

  @Override
  public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
    Object target = requireNonNull(invocation.getThis());
    LockedMethod method = requireNonNull(methods.of(target.getClass()).get(invocation.getMethod()));
    if (method.returns == Returns.PUBLISHER) {
      return LockedSubscription.publisher(locker, method, (ProxyMethodInvocation) invocation);
    }
    boolean future = method.returns == Returns.FUTURE;
    Consumer<RunOutcome> onEnd = RunTag.takeFor(target, method);
    LockedCall call;
    try {
      call =
          locker
              .get()
              .enter(
                  method.names(target, invocation.getArguments()),
                  method.options,
                  method.onBusy,
                  method.transaction,
                  invocation.getArguments());
    } catch (RuntimeException | Error e) {
      onEnd.accept(RunOutcomes.refused(e));
      if (future && e instanceof NamedLockException) {
        return CompletableFuture.failedFuture(e);
      }
      throw e;
    }
    if (call == null) {
      onEnd.accept(RunOutcome.BUSY);
      return future ? CompletableFuture.completedFuture(null) : Returns.empty(method.returnType);
    }
    Object returned;
    try {
      returned = invocation.proceed();
      if (future && returned instanceof Future<?> plain && !(returned instanceof CompletionStage)) {
        // This is an @Async worker, which would wait for it in a moment anyway.
        waitFor(plain);
      }
    } catch (Throwable failure) {
      exit(call, failure, onEnd);
      throw failure;
    }
    if (returned instanceof CompletionStage<?> stage && !hasSucceeded(stage)) {
      CompletableFuture<?> afterRelease = follow(stage, call, onEnd);
      return future ? afterRelease : returned;
    }
    try {
      exit(call, null, onEnd);
    } catch (NamedLockException e) {
      if (future) {
        return CompletableFuture.failedFuture(e);
      }
      throw e;
    }
    return returned;
  }

  /** An interrupt would not stop the task, so it must not end the wait and release the lock. */
  private static void waitFor(Future<?> future) throws Throwable {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          future.get();
          return;
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    } catch (ExecutionException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** A minimal stage is a {@code CompletableFuture} subclass that throws when asked. */
  private static boolean hasSucceeded(CompletionStage<?> stage) {
    return stage.getClass() == CompletableFuture.class
        && stage.toCompletableFuture().isDone()
        && !stage.toCompletableFuture().isCompletedExceptionally();
  }

  private static void exit(
      LockedCall call, @Nullable Throwable failure, Consumer<RunOutcome> onEnd) {
    Throwable ending = failure;
    try {
      call.exit(failure);
    } catch (NamedLockException e) {
      ending = e;
      throw e;
    } finally {
      onEnd.accept(RunOutcomes.ended(call, ending));
    }
  }

  /** A future that completes like the method's own, but only after the release. */
  private CompletableFuture<?> follow(
      CompletionStage<?> stage, LockedCall call, Consumer<RunOutcome> onEnd) {
    call.detach();
    CompletableFuture<@Nullable Object> result = new CompletableFuture<>();
    stage.whenComplete(
        (value, error) ->
            call.exitLater(
                    error instanceof CompletionException && error.getCause() != null
                        ? error.getCause()
                        : error)
                .thenAcceptAsync(
                    failure -> {
                      onEnd.accept(RunOutcomes.ended(call, failure));
                      if (failure == null) {
                        result.complete(value);
                      } else {
                        result.completeExceptionally(failure);
                      }
                    },
                    locker.get().engine().threads()));
    result.whenComplete(
        (value, error) -> {
          if (result.isCancelled()) {
            stage.toCompletableFuture().cancel(true);
          }
        });
    return result;
  }
}
