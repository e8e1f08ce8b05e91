package io.github.namedlock.internal.tx;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockHolder;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.OnBusy;
import io.github.namedlock.internal.core.Attempt;
import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.core.LockPlan;
import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.core.LockScope;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Takes locks for the annotation and for {@link NamedLocks}, so that every promise holds for both.
 */
public final class Locker implements NamedLocks {

  /** The {@code namedlock} properties that options fall back on. */
  public record Defaults(Duration timeout, boolean allowStaleReads) {}

  private static final Object[] NO_ARGUMENTS = {};

  private final LockEngine engine;
  private final Defaults defaults;
  private final TransactionTracker tracker;
  private final CallerTransactions transactions;
  private volatile ObservationRegistry observations = ObservationRegistry.NOOP;

  public Locker(
      LockEngine engine, Defaults defaults, TransactionTracker tracker, CommitFence fence) {
    this.engine = engine;
    this.defaults = defaults;
    this.tracker = tracker;
    transactions = new CallerTransactions(tracker, fence);
  }

  public LockEngine engine() {
    return engine;
  }

  public void observeWith(ObservationRegistry observations) {
    this.observations = observations;
  }

  /**
   * Waits for the locks on behalf of the current thread.
   *
   * @param arguments what the work is given, which may be entities
   * @return null if one is busy and {@code onBusy} is {@code SKIP}
   */
  public @Nullable LockedCall enter(
      List<LockRequest.Name> names,
      LockOptions options,
      OnBusy onBusy,
      MethodTransaction method,
      @Nullable Object[] arguments) {
    if (names.isEmpty()) {
      return new LockedCall(engine, engine.nothing(options), transactions, method);
    }
    Attempt attempt = attempt(names, options);
    Observation observation = observe(names);
    StaleReads staleReads = null;
    LockScope section = null;
    try {
      LockPlan plan = attempt.plan();
      if (plan != null) {
        transactions.prepare(plan, method);
        if (!options.allowStaleReads() && !defaults.allowStaleReads()) {
          staleReads = new StaleReads(plan, method, tracker);
          staleReads.refuseIfIncurable();
        }
        section = attempt.await(plan);
      }
    } finally {
      stop(observation, attempt, section);
    }
    if (section != null) {
      return start(section, method, staleReads, arguments);
    }
    if (onBusy == OnBusy.SKIP && attempt.wasBusy()) {
      return null;
    }
    // It may have been made on another thread, and the caller wants to see its own stack.
    throw (NamedLockException) attempt.failure().join().fillInStackTrace();
  }

  /** Gets the thread ready for the work, or else gives the locks back. */
  private LockedCall start(
      LockScope section,
      MethodTransaction method,
      @Nullable StaleReads staleReads,
      @Nullable Object[] arguments) {
    LockedCall call = new LockedCall(engine, section, transactions, method);
    try {
      // Doing without a cache loses nothing, so no call is exempt from it.
      MyBatis.forgetResults();
      Jpa.bypassCachesIf(() -> true);
      if (staleReads != null) {
        staleReads.refreshEntities(arguments, call.versionConflicts);
      }
      call.checkBeforeStart();
      // Last, because a lock under which nothing ran must not bind the caller's transaction.
      transactions.keepLocks(section);
      return call;
    } catch (RuntimeException | Error e) {
      section.close(true).join();
      Jpa.bypassCachesIf(engine::holdsAny);
      throw e;
    }
  }

  /**
   * Gets the locks without blocking, for work that has no thread yet. The future completes on a
   * thread that must not be blocked, with null for a skip. Cancelling it gives the locks up.
   */
  public CompletableFuture<@Nullable LockedCall> enterLater(
      List<LockRequest.Name> names, LockOptions options, OnBusy onBusy) {
    if (names.isEmpty()) {
      return CompletableFuture.completedFuture(
          enter(names, options, onBusy, MethodTransaction.NONE, NO_ARGUMENTS));
    }
    Attempt attempt = attempt(names, options);
    Observation observation = observe(names);
    CompletableFuture<@Nullable LockedCall> result = new CompletableFuture<>();
    attempt
        .start()
        .thenAccept(
            section -> {
              stop(observation, attempt, section);
              if (section != null) {
                if (!result.complete(
                    new LockedCall(engine, section, transactions, MethodTransaction.NONE))) {
                  section.close(false);
                }
              } else if (onBusy == OnBusy.SKIP && attempt.wasBusy()) {
                result.complete(null);
              } else {
                attempt.failure().thenAccept(result::completeExceptionally);
              }
            });
    result.whenComplete(
        (call, error) -> {
          if (result.isCancelled()) {
            attempt.cancel();
          }
        });
    return result;
  }

  private Attempt attempt(List<LockRequest.Name> names, LockOptions options) {
    return engine.attempt(
        new LockRequest(
            names, options, Objects.requireNonNullElse(options.timeout(), defaults.timeout())));
  }

  private Observation observe(List<LockRequest.Name> names) {
    ObservationRegistry registry = observations;
    return registry.isNoop()
        ? Observation.NOOP
        : Observation.createNotStarted("namedlock.acquire", registry)
            .lowCardinalityKeyValue("name", names.get(0).label())
            .highCardinalityKeyValue("lock", names.get(0).text())
            .start();
  }

  /** An observation handler is user code, and must not be able to leak a lock by throwing. */
  private static void stop(Observation observation, Attempt attempt, @Nullable LockScope section) {
    try {
      if (!observation.isNoop()) {
        observation
            .lowCardinalityKeyValue("outcome", section != null ? "acquired" : attempt.outcome())
            .stop();
      }
    } catch (RuntimeException e) {
      new BackgroundLog(Locker.class).warn("An observation handler failed", e);
    }
  }

  @Override
  public LockedCall acquire(Collection<String> names, LockOptions options) {
    return requireNonNull(
        enter(
            labelled(names, options), options, OnBusy.THROW, MethodTransaction.NONE, NO_ARGUMENTS));
  }

  /** Unlike closing a {@link HeldLock}, the exit here sees what the work threw. */
  @Override
  public <T extends @Nullable Object, E extends Exception> T call(
      String name, LockOptions options, Work<T, E> work) throws E {
    LockedCall call = acquire(List.of(name), options);
    T result;
    try {
      result = work.call();
    } catch (Throwable failure) {
      call.exit(failure);
      throw failure;
    }
    call.exit(null);
    return result;
  }

  @Override
  public Optional<HeldLock> tryAcquire(Collection<String> names, LockOptions options) {
    LockOptions timed = options.timeout() == null ? options.withTimeout(Duration.ZERO) : options;
    return Optional.ofNullable(
        enter(labelled(names, options), timed, OnBusy.SKIP, MethodTransaction.NONE, NO_ARGUMENTS));
  }

  private static List<LockRequest.Name> labelled(Collection<String> names, LockOptions options) {
    LockRequest.checkCount(names.size());
    List<LockRequest.Name> labelled = new ArrayList<>(names.size());
    for (String name : names) {
      labelled.add(new LockRequest.Name(name, options.label()));
    }
    return labelled;
  }

  @Override
  public Optional<LockHolder> holder(String name, LockOptions options) {
    Names.check(name);
    LockClient sessions = engine.sessions();
    try {
      return sessions
          .connect()
          .thenCompose(
              channel ->
                  sessions.holder(requireNonNull(sessions.names()).of(name, options.prefixed())))
          .join();
    } catch (CompletionException e) {
      SessionFailure failure = SessionFailure.of(e);
      Names spelling = sessions.names();
      throw new NamedLockUnavailableException(
          "Cannot tell who has lock " + Names.quote(name) + ": " + failure.reason() + ".",
          failure.getCause(),
          spelling == null ? name : spelling.of(name, options.prefixed()).onServer());
    }
  }

  @Override
  public void assertHeld() {
    List<LocalHold> holds = engine.held();
    if (holds.isEmpty()) {
      throw new IllegalStateException(
          "This thread holds no named lock. Was the method called through this, or on another"
              + " thread?");
    }
    holds.forEach(LockedCall::assertNotLost);
  }
}
