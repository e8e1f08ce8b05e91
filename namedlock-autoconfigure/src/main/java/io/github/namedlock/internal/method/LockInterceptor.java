package io.github.namedlock.internal.method;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.jobs.RunClaimer;
import io.github.namedlock.internal.jobs.RunOutcomes;
import io.github.namedlock.internal.jobs.RunTag;
import io.github.namedlock.internal.tx.LockedCall;
import io.github.namedlock.internal.tx.Locker;
import java.lang.reflect.Method;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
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
    RunTag.Work body;
    if (method.isReactive()) {
      // Later advice expects to find the invocation on its thread.
      body =
          () ->
              ExposeInvocationInterceptor.INSTANCE.invoke(
                  ((ProxyMethodInvocation) invocation).invocableClone());
    } else {
      // An invocation can proceed only once, and a split run proceeds for each part.
      RunTag.Work rest =
          method.isSplit()
              ? () -> ((ProxyMethodInvocation) invocation).invocableClone().proceed()
              : invocation::proceed;
      body =
          method.isWoven()
              ? () -> proceedToAspect(new LockedByProxy(target, method.method), rest)
              : rest;
    }
    MethodCall call =
        new MethodCall(method, target, invocation.getArguments(), method.transaction, body, null);
    return method.isReactive()
        ? LockedSubscription.publisher(locker, call, () -> RunTagAdvice.tagOf(invocation))
        : claimAndRun(call);
  }

  private static @Nullable Object proceedToAspect(LockedByProxy locked, RunTag.Work rest)
      throws Throwable {
    LockedByProxy outer = LOCKED_BY_PROXY.get();
    LOCKED_BY_PROXY.set(locked);
    try {
      return rest.proceed();
    } finally {
      LOCKED_BY_PROXY.set(outer);
    }
  }

  @Nullable Object fromAspect(
      @Nullable Object target, Method woven, @Nullable Object[] arguments, RunTag.Work body)
      throws Throwable {
    LockedByProxy locked = LOCKED_BY_PROXY.get();
    if (locked != null && locked.target() == target && locked.method().equals(woven)) {
      // It counts once: if the method calls itself, that may be for another lock.
      LOCKED_BY_PROXY.set(null);
      return body.proceed();
    }
    LockedMethod method = methods.running(target, woven);
    MethodCall call =
        new MethodCall(method, target, arguments, method.wovenTransaction, body, null);
    return method.isReactive()
        ? LockedSubscription.wovenPublisher(locker, call)
        : claimAndRun(call);
  }

  /**
   * A job's scheduled call runs only the parts of its run that this node gets, which may be none.
   */
  private @Nullable Object claimAndRun(MethodCall pending) throws Throwable {
    RunClaimer claimer = pending.claimer();
    if (claimer == null) {
      return run(pending);
    }
    AtomicReference<@Nullable Object> result = new AtomicReference<>(pending.method().skipped());
    claimer.forEachPart(part -> result.set(run(pending.asPart(part))));
    return result.get();
  }

  private @Nullable Object run(MethodCall pending) throws Throwable {
    LockedMethod method = pending.method();
    boolean future = method.returns == Returns.FUTURE;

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
      pending.ended(RunOutcomes.refused(e), e);
      if (future && e instanceof NamedLockException) {
        return CompletableFuture.failedFuture(e);
      }
      throw e;
    }
    if (call == null) {
      pending.ended(RunOutcome.BUSY, null);
      return method.skipped();
    }
    Object returned;
    try {
      returned = pending.proceed(call);
      if (future && returned instanceof Future<?> plain && !(returned instanceof CompletionStage)) {
        // This is an @Async worker, which would wait for it in a moment anyway.
        waitFor(plain);
      }
    } catch (Throwable failure) {
      RunOutcomes.exit(call, failure, pending::ended);
      throw failure;
    }
    if (returned instanceof CompletionStage<?> stage && !hasSucceeded(stage)) {
      CompletableFuture<?> afterRelease = follow(stage, call, pending);
      // Where the method is declared to return any object, its caller may rely on a subclass.
      return future || returned.getClass() == CompletableFuture.class ? afterRelease : returned;
    }
    try {
      RunOutcomes.exit(call, null, pending::ended);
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

  /**
   * A future that completes like the method's own, but only after the release. Cancelling it is not
   * passed on, as that would complete the method's future while its task goes on.
   */
  private CompletableFuture<?> follow(
      CompletionStage<?> stage, LockedCall call, MethodCall pending) {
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
                      pending.ended(RunOutcomes.ended(call, failure), failure);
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
