package io.github.namedlock.internal.method;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.tx.LockedCall;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.internal.tx.ReactiveManagerInterceptor;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscriber;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.interceptor.ExposeInvocationInterceptor;
import org.springframework.core.KotlinDetector;
import org.springframework.core.ReactiveAdapter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.scheduler.Schedulers;

/**
 * One subscription to a locked method's publisher. The method itself is called only once the locks
 * are held, on a thread that may block, which owns them until it has subscribed to the result.
 */
final class LockedSubscription {
  private final Locker locker;
  private final LockedMethod method;
  private final ProxyMethodInvocation invocation;
  private final Consumer<RunOutcome> onEnd;

  /** Set by whichever comes first, the start of the work or its cancellation. */
  private final AtomicBoolean decided = new AtomicBoolean();

  /** Completes when no code of the method is running on the thread that started it. */
  private final CompletableFuture<Void> offThread = new CompletableFuture<>();

  /** Completes with the reason to stop the work early. */
  private final CompletableFuture<Throwable> abort = new CompletableFuture<>();

  private final AtomicBoolean reported = new AtomicBoolean();

  private LockedSubscription(Locker locker, LockedMethod method, ProxyMethodInvocation invocation) {
    this.locker = locker;
    this.method = method;
    this.invocation = invocation;
    onEnd = RunTag.takeFor(requireNonNull(invocation.getThis()), method);
  }

  static Object publisher(
      Supplier<Locker> locker, LockedMethod method, ProxyMethodInvocation invocation) {
    Flux<Object> each =
        Flux.defer(() -> new LockedSubscription(locker.get(), method, invocation).run());
    // singleOrEmpty() holds the value back until the completion, which follows the release.
    if (KotlinDetector.isSuspendingFunction(method.method)) {
      return Returns.isFlow(method.method) ? each : each.singleOrEmpty();
    }
    ReactiveAdapter adapter = requireNonNull(method.adapter);
    return requireNonNull(
        adapter.fromPublisher(adapter.isMultiValue() ? each : each.singleOrEmpty()));
  }

  private Flux<Object> run() {
    CompletableFuture<@Nullable LockedCall> granted;
    try {
      granted =
          locker.enterLater(
              method.names(requireNonNull(invocation.getThis()), invocation.getArguments()),
              method.options,
              method.onBusy,
              work -> Schedulers.boundedElastic().schedule(work));
    } catch (RuntimeException e) {
      report(RunOutcome.FAILED);
      throw e;
    }
    return Mono.fromFuture(granted, true)
        .publishOn(Schedulers.boundedElastic())
        .doOnError(error -> report(RunOutcomes.refused(error)))
        .switchIfEmpty(Mono.fromRunnable(() -> report(RunOutcome.BUSY)))
        .flatMapMany(
            call ->
                work(call).onErrorResume(error -> exit(call, error)).concatWith(exit(call, null)))
        .doFinally(signal -> abandon(granted));
  }

  private Flux<Object> work(LockedCall call) {
    // An error from takeUntilOther's other side would not cancel the work, but a value does.

    call.onAbort(abort::complete);
    return Flux.from((Subscriber<? super Object> subscriber) -> start(call, subscriber))
        .takeUntilOther(Mono.fromFuture(abort, true))
        .concatWith(Mono.create(sink -> end(sink, abort.getNow(null))));
  }

  private void start(LockedCall call, Subscriber<? super Object> subscriber) {
    if (decided.getAndSet(true)) {
      Flux.never().subscribe(subscriber);
      return;
    }
    try {
      Mono.fromCallable(() -> proceed(call))
          .flatMapMany(publisher -> publisher)
          .contextWrite(context -> ReactiveManagerInterceptor.within(call, context))
          .subscribe(subscriber);
    } catch (Error fatal) {
      // Reactor throws these in place of signalling them, which would leave the lock held.
      abort.complete(fatal);
    } finally {
      call.detach();
      offThread.complete(null);
    }
  }

  private Publisher<?> proceed(LockedCall call) throws Exception {
    call.attach();
    try {
      // Later advice expects to find the invocation on its thread.
      Object returned = ExposeInvocationInterceptor.INSTANCE.invoke(invocation.invocableClone());
      return returned instanceof Publisher<?> publisher
          ? publisher
          : method.adapter != null
              ? method.adapter.toPublisher(returned)
              : Mono.justOrEmpty(returned);
    } catch (Exception | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new UndeclaredThrowableException(e);
    }
  }

  private Mono<Object> exit(LockedCall call, @Nullable Throwable failure) {
    return Mono.create(sink -> release(call, failure).thenAccept(ending -> end(sink, ending)))
        .publishOn(Schedulers.boundedElastic());
  }

  private static void end(MonoSink<Object> sink, @Nullable Throwable failure) {
    if (failure == null) {
      sink.success();
    } else {
      sink.error(failure);
    }
  }

  private CompletableFuture<@Nullable Throwable> release(
      LockedCall call, @Nullable Throwable failure) {
    if (!decided.getAndSet(true)) {
      offThread.complete(null);
    }
    return offThread
        .thenCompose(done -> call.exitLater(failure))
        .whenComplete((ending, never) -> report(RunOutcomes.ended(call, ending)));
  }

  /** Gives up whatever is left when the subscription is over, however it ended. */
  private void abandon(CompletableFuture<@Nullable LockedCall> granted) {
    granted.cancel(false);
    granted.whenComplete(
        (call, error) -> {
          if (call == null) {
            report(RunOutcome.FAILED);
          } else if (!reported.get()) {
            release(call, new CancellationException());
          }
        });
  }

  private void report(RunOutcome outcome) {
    if (!reported.getAndSet(true)) {
      onEnd.accept(outcome);
    }
  }
}
