package io.github.namedlock.internal.method;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.tx.LockedCall;
import io.github.namedlock.internal.tx.Locker;
import java.lang.reflect.Method;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.interceptor.ExposeInvocationInterceptor;

/**
 * Runs a locked method under its locks, and keeps them until its work has ended. A call comes from
 * a proxy, from the woven aspect, or from one after the other, and is locked once.
 */
public final class LockInterceptor {

  /** A call that a proxy has locked, on its way to the aspect. */
  private record LockedByProxy(Object target, Method method) {}

  private static final ThreadLocal<@Nullable LockedByProxy> LOCKED_BY_PROXY = new ThreadLocal<>();

  final LockedMethods methods;
  private final Supplier<Locker> locker;

  public LockInterceptor(LockedMethods methods, Supplier<Locker> locker) {
    this.methods = methods;
    this.locker = locker;
  }

  @Nullable Object fromProxy(MethodInvocation invocation) throws Throwable {
    Object target = requireNonNull(invocation.getThis());
    LockedMethod method = requireNonNull(methods.of(target.getClass()).get(invocation.getMethod()));
    MethodCall.Body body;
    if (method.isReactive()) {
      // Later advice expects to find the invocation on its thread.
      body =
          () ->
              ExposeInvocationInterceptor.INSTANCE.invoke(
                  ((ProxyMethodInvocation) invocation).invocableClone());
    } else if (method.isWoven()) {
      body = () -> proceedToAspect(new LockedByProxy(target, method.method), invocation);
    } else {
      body = invocation::proceed;
    }
    MethodCall call =
        new MethodCall(method, target, invocation.getArguments(), method.transaction, body);
    return method.isReactive() ? LockedSubscription.publisher(locker, call) : run(call);
  }

  private static @Nullable Object proceedToAspect(LockedByProxy locked, MethodInvocation invocation)
      throws Throwable {
    LockedByProxy outer = LOCKED_BY_PROXY.get();
    LOCKED_BY_PROXY.set(locked);
    try {
      return invocation.proceed();
    } finally {
      LOCKED_BY_PROXY.set(outer);
    }
  }

  @Nullable Object fromAspect(
      @Nullable Object target, Method woven, @Nullable Object[] arguments, MethodCall.Body body)
      throws Throwable {
    LockedByProxy locked = LOCKED_BY_PROXY.get();
    if (locked != null && locked.target() == target && locked.method().equals(woven)) {
      // It counts once: if the method calls itself, that may be for another lock.
      LOCKED_BY_PROXY.set(null);
      return body.proceed();
    }
    LockedMethod method = methods.running(target, woven);
    MethodCall call = new MethodCall(method, target, arguments, method.wovenTransaction, body);
    return method.isReactive() ? LockedSubscription.wovenPublisher(locker, call) : run(call);
  }

  private @Nullable Object run(MethodCall pending) throws Throwable {
    LockedMethod method = pending.method();
    boolean future = method.returns == Returns.FUTURE;
    Consumer<RunOutcome> onEnd = RunTag.takeFor(pending);
    LockedCall call;
    try {
      call =
          locker
              .get()
              .enter(
                  pending.names(),
                  method.options,
                  method.onBusy,
                  pending.transaction(),
                  pending.arguments());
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
      returned = pending.body().proceed();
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
      // Where the method is declared to return any object, its caller may rely on a subclass.
      return future || returned.getClass() == CompletableFuture.class ? afterRelease : returned;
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

  /**
   * A future that completes like the method's own, but only after the release. Cancelling it is not
   * passed on, as that would complete the method's future while its task goes on.
   */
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
    return result;
  }
}
