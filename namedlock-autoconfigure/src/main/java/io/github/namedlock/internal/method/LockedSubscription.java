package io.github.namedlock.internal.method;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.LockOptions;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.core.LockKind;
import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.jobs.RunClaimer;
import io.github.namedlock.internal.jobs.RunOutcomes;
import io.github.namedlock.internal.jobs.RunPart;
import io.github.namedlock.internal.jobs.RunTag;
import io.github.namedlock.internal.tx.LockedCall;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.internal.tx.ReactiveManagerInterceptor;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscriber;
import org.springframework.core.KotlinDetector;
import org.springframework.core.ReactiveAdapter;
import reactor.core.Exceptions;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * One subscription to a locked method's publisher. The method itself is called only once the locks
 * are held, on a thread that may block, which owns them until it has subscribed to the result.
 */
final class LockedSubscription {
  /** The locks of a subscription, as a woven method in its work finds them in Reactor's context. */
  private record EnclosingLocks(
      List<LockRequest.Name> names,
      LockOptions options,
      LockedCall call,
      @Nullable EnclosingLocks outer) {

    boolean include(Set<String> wanted, LockOptions how) {
      return (LockKind.covers(options, how) && call.isHeld() && texts(names).containsAll(wanted))
          || (outer != null && outer.include(wanted, how));
    }

    /** A writer that waited for its own reader would keep every other reader out meanwhile. */
    void refuseUpgrade(MethodCall inner) {
      LockOptions how = inner.method().options;
      if (LockKind.isUpgrade(options, how)
          && options.prefixed() == how.prefixed()
          && call.isHeld()
          && !Collections.disjoint(texts(names), texts(inner.names()))) {
        throw LockKind.upgradeRefusal(call.name());
      }
      if (outer != null) {
        outer.refuseUpgrade(inner);
      }
    }
  }

  private final Locker locker;
  private final LockedMethod method;
  private final MethodCall pending;

  /** Set by whichever comes first, the start of the work or its cancellation. */
  private final AtomicBoolean decided = new AtomicBoolean();

  /** Completes when no code of the method is running on the thread that started it. */
  private final CompletableFuture<Void> offThread = new CompletableFuture<>();

  /** Completes with the reason to stop the work early. */
  private final CompletableFuture<Throwable> abort = new CompletableFuture<>();

  private final AtomicBoolean reported = new AtomicBoolean();

  private LockedSubscription(Locker locker, MethodCall pending) {
    this.locker = locker;
    this.pending = pending;
    method = pending.method();
  }

  /** What a proxy returns in place of the method's own publisher. */
  static Object publisher(
      Supplier<Locker> locker, MethodCall pending, Supplier<@Nullable RunTag> tagOfCall) {
    return asReturnType(
        pending.method(),
        Flux.deferContextual(
            context -> {
              refuseUpgrade(context, pending);
              RunTag tag =
                  RunTag.of(pending.target(), pending.method().method) == null
                      ? tagOfCall.get()
                      : null;
              return tag == null
                  ? claimAndRun(locker.get(), pending)
                  : claimAndRun(locker.get(), pending, tag);
            }));
  }

  /** For a subscription that advice has moved off the scheduler's thread. */
  private static Flux<Object> claimAndRun(Locker locker, MethodCall pending, RunTag tag) {
    return Mono.fromCallable(
            () -> {
              try {
                return (Flux<?>) requireNonNull(tag.resume(() -> claimAndRun(locker, pending)));
              } catch (Throwable failure) {
                throw Exceptions.propagate(failure);
              }
            })
        // A claim waits for the server.
        .subscribeOn(Schedulers.boundedElastic())
        .flatMapMany(run -> run);
  }

  /**
   * What the aspect returns. A subscription has no thread that could re-enter a lock, so it would
   * wait for itself where the proxy, or a method of the same bean, has taken the lock already.
   */
  static Object wovenPublisher(Supplier<Locker> locker, MethodCall pending) {
    LockedMethod method = pending.method();
    return asReturnType(
        method,
        Flux.deferContextual(
            context -> {
              refuseUpgrade(context, pending);
              EnclosingLocks held = context.getOrDefault(EnclosingLocks.class, null);
              return held != null && held.include(texts(pending.names()), method.options)
                  ? Mono.fromCallable(() -> proceed(method, pending.body()))
                      .flatMapMany(publisher -> publisher)
                  : claimAndRun(locker.get(), pending);
            }));
  }

  private static void refuseUpgrade(ContextView context, MethodCall pending) {
    EnclosingLocks held = context.getOrDefault(EnclosingLocks.class, null);
    if (held != null) {
      held.refuseUpgrade(pending);
    }
  }

  /** The scheduler subscribes for each run, on its own thread. */
  private static Flux<Object> claimAndRun(Locker locker, MethodCall pending) {
    RunClaimer claimer = pending.claimer();
    if (claimer == null) {
      return new LockedSubscription(locker, pending).run();
    }
    RunPart part = claimer.claim(0);
    return part == null ? Flux.empty() : new LockedSubscription(locker, pending.asPart(part)).run();
  }

  private static Set<String> texts(List<LockRequest.Name> names) {
    return names.stream().map(LockRequest.Name::text).collect(Collectors.toSet());
  }

  private static Object asReturnType(LockedMethod method, Flux<Object> each) {
    // singleOrEmpty() holds the value back until the completion, which follows the release.
    if (KotlinDetector.isSuspendingFunction(method.method)) {
      return Returns.isFlow(method.method) ? each : each.singleOrEmpty();
    }
    ReactiveAdapter adapter = requireNonNull(method.adapter);
    return requireNonNull(
        adapter.fromPublisher(adapter.isMultiValue() ? each : each.singleOrEmpty()));
  }

  private Flux<Object> run() {
    List<LockRequest.Name> names;
    CompletableFuture<@Nullable LockedCall> granted;
    try {
      names = pending.names();
      granted =
          locker.enterLater(
              names,
              method.options,
              method.onBusy,
              work -> Schedulers.boundedElastic().schedule(work));
    } catch (RuntimeException e) {
      report(RunOutcome.FAILED, e);
      throw e;
    }
    return Mono.fromFuture(granted, true)
        .publishOn(Schedulers.boundedElastic())
        .doOnError(error -> report(RunOutcomes.refused(error), error))
        .switchIfEmpty(Mono.fromRunnable(() -> report(RunOutcome.BUSY, null)))
        .flatMapMany(
            call ->
                work(call)
                    .contextWrite(context -> within(call, names, context))
                    .onErrorResume(error -> exit(call, error))
                    .concatWith(exit(call, null)))
        .doFinally(signal -> abandon(granted));
  }

  private Context within(LockedCall call, List<LockRequest.Name> names, Context outer) {
    EnclosingLocks enclosing = outer.getOrDefault(EnclosingLocks.class, null);
    return ReactiveManagerInterceptor.within(call, outer)
        .put(EnclosingLocks.class, new EnclosingLocks(names, method.options, call, enclosing));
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
      Mono.fromCallable(
              () -> {
                call.attach();
                return proceed(method, () -> pending.proceed(call));
              })
          .flatMapMany(publisher -> publisher)
          .subscribe(subscriber);
    } catch (Error fatal) {
      // Reactor throws these in place of signalling them, which would leave the lock held.
      abort.complete(fatal);
    } finally {
      call.detach();
      offThread.complete(null);
    }
  }

  private static Publisher<?> proceed(LockedMethod method, RunTag.Work work) throws Exception {
    ReactiveAdapter adapter = method.adapter;
    try {
      Object returned = work.proceed();
      return returned instanceof Publisher<?> publisher
          ? publisher
          : adapter != null ? adapter.toPublisher(returned) : Mono.justOrEmpty(returned);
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
        .whenComplete((ending, never) -> report(RunOutcomes.ended(call, ending), ending));
  }

  /** Gives up whatever is left when the subscription is over, however it ended. */
  private void abandon(CompletableFuture<@Nullable LockedCall> granted) {
    granted.cancel(false);
    granted.whenComplete(
        (call, error) -> {
          if (call == null) {
            report(RunOutcome.FAILED, error);
          } else if (!reported.get()) {
            release(call, new CancellationException());
          }
        });
  }

  private void report(RunOutcome outcome, @Nullable Throwable failure) {
    if (reported.getAndSet(true)) {
      return;
    }
    RunPart part = pending.part();
    if (part != null && part.hasRow() && outcome != RunOutcome.RAN) {
      // This thread must not be blocked.
      locker.engine().threads().execute(() -> pending.ended(outcome, failure));
    } else {
      pending.ended(outcome, failure);
    }
  }
}
