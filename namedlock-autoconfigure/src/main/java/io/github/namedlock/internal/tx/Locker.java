package io.github.namedlock.internal.tx;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.HeldLock;
import io.github.namedlock.Leadership;
import io.github.namedlock.LockHolder;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.OnBusy;
import io.github.namedlock.internal.core.Acquisition;
import io.github.namedlock.internal.core.AsyncAcquisition;
import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.core.LockKind;
import io.github.namedlock.internal.core.LockPlan;
import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.core.LockScope;
import io.github.namedlock.internal.core.RefusedCall;
import io.github.namedlock.internal.leader.Leaders;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.internal.tables.OptionalTables;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes locks for the annotation and for {@link NamedLocks}, so that every promise holds for both.
 */
public final class Locker implements NamedLocks {

  /** The {@code namedlock} properties that options fall back on. */
  public record Defaults(Duration timeout, boolean allowStaleReads) {}

  private static final Object[] NO_ARGUMENTS = {};
  private static final LockOptions LEADER =
      LockOptions.defaults().withTimeout(Duration.ofSeconds(-1)).withLabel(Leaders.LABEL);

  private final LockEngine engine;
  private final Defaults defaults;
  private final TransactionTracker tracker;
  private final CallerTransactions transactions;
  private final ReservedNames reserved = new ReservedNames();
  private final Leaders leaders;
  private final OptionalTables tables;
  private volatile ObservationRegistry observations = ObservationRegistry.NOOP;

  public Locker(
      LockEngine engine,
      Defaults defaults,
      TransactionTracker tracker,
      CommitFence fence,
      Leaders leaders,
      OptionalTables tables) {
    this.engine = engine;
    this.leaders = leaders;
    this.tables = tables;
    this.defaults = defaults;
    this.tracker = tracker;
    transactions = new CallerTransactions(tracker, fence);
  }

  public LockEngine engine() {
    return engine;
  }

  public ReservedNames reserved() {
    return reserved;
  }

  /** Gives it the live map of the names that annotations spell out in full, with their kinds. */
  public void reserveAnnotated(Map<ReservedNames.PlainName, LockKind> names) {
    reserved.setAnnotated(names);
    leaders.snapshot().forEach(election -> reserved.check(election.name(), LEADER));
  }

  public Leaders leaders() {
    return leaders;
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
      return new LockedCall(engine, engine.emptyScope(options), transactions, tables, method);
    }
    Acquisition acquisition = engine.acquisition(request(names, options));
    LockScope scope = acquisition.scope();
    boolean entered = false;
    try {
      Observation observation = observe(names);
      StaleReads staleReads = null;
      RefusedCall refused;
      String outcome = "abandoned";
      try {
        LockPlan plan = acquisition.plan();
        if (plan != null) {
          transactions.prepare(plan, method);
          if (needsFreshReads(options)) {
            staleReads = new StaleReads(plan, method, tracker);
            staleReads.refuseIfIncurable();
          }
        }
        refused = acquisition.await();
        outcome = outcome(refused);
      } finally {
        stop(observation, outcome);
      }
      LockedCall call =
          refused == null
              ? start(scope, method, staleReads, arguments)
              : skipOrThrow(refused, onBusy);
      entered = refused == null;
      return call;
    } finally {
      if (!entered) {
        scope.close(true);
        scope.awaitReleases();
        Jpa.bypassCachesIf(engine::holdsAny);
      }
    }
  }

  /** Under a permit no row is sure to be current, as other holders work at the same time. */
  private boolean needsFreshReads(LockOptions options) {
    return !options.allowStaleReads() && !defaults.allowStaleReads() && options.permits() == 1;
  }

  /** Gets the thread ready for the work. */
  private LockedCall start(
      LockScope scope,
      MethodTransaction method,
      @Nullable StaleReads staleReads,
      @Nullable Object[] arguments) {
    LockedCall call = new LockedCall(engine, scope, transactions, tables, method);
    // Doing without a cache loses nothing, so no call is exempt from it.
    MyBatis.forgetResults();
    Jpa.bypassCachesIf(() -> true);
    if (staleReads != null) {
      staleReads.refreshEntities(arguments, call.versionConflicts);
    }
    call.checkBeforeStart();
    // Last, because a lock under which nothing ran must not bind the caller's transaction.
    transactions.keepLocks(scope);
    return call;
  }

  private static @Nullable LockedCall skipOrThrow(RefusedCall refused, OnBusy onBusy) {
    if (onBusy == OnBusy.SKIP && refused.wasBusy()) {
      return null;
    }
    throw refused.toException();
  }

  private static String outcome(@Nullable RefusedCall refused) {
    return refused == null ? "acquired" : refused.outcome();
  }

  /**
   * Gets the locks without blocking, for work that has no thread yet. The future completes on a
   * thread that must not be blocked, with null for a skip. Cancelling it gives the locks up.
   *
   * @param mayBlock runs the steps that could block
   */
  public CompletableFuture<@Nullable LockedCall> enterLater(
      List<LockRequest.Name> names, LockOptions options, OnBusy onBusy, Executor mayBlock) {
    if (names.isEmpty()) {
      return CompletableFuture.completedFuture(
          enter(names, options, onBusy, MethodTransaction.NONE, NO_ARGUMENTS));
    }
    Acquisition acquisition = engine.detachedAcquisition(request(names, options));
    LockScope scope = acquisition.scope();
    LockedCall call = new LockedCall(engine, scope, transactions, tables, MethodTransaction.NONE);
    Observation observation = observe(names);
    CompletableFuture<@Nullable LockedCall> result = new CompletableFuture<>();
    Consumer<@Nullable RefusedCall> finish =
        refused -> {
          try {
            stop(observation, outcome(refused));
            result.complete(refused == null ? call : skipOrThrow(refused, onBusy));
            if (result.isCancelled()) {
              scope.close(false);
            }
          } catch (RuntimeException | Error e) {
            if (!result.isDone() || result.isCancelled()) {
              scope.abandon();
            }
            result.completeExceptionally(e);
          }
        };
    try {
      AsyncAcquisition async =
          engine.start(
              acquisition,
              refused -> {
                // An observation handler is user code, and naming a holder can ask the server.
                Executor executor =
                    refused == null && observation.isNoop() ? Runnable::run : mayBlock;
                try {
                  executor.execute(() -> finish.accept(refused));
                } catch (RejectedExecutionException full) {
                  scope.close(false);
                  result.completeExceptionally(full);
                }
              });
      result.whenComplete(
          (entered, error) -> {
            if (result.isCancelled()) {
              async.cancel();
            }
          });
      return result;
    } catch (RuntimeException | Error e) {
      scope.abandon();
      throw e;
    }
  }

  private LockRequest request(List<LockRequest.Name> names, LockOptions options) {
    for (LockRequest.Name name : names) {
      reserved.check(name.text(), options);
    }
    return new LockRequest(
        names, options, Objects.requireNonNullElse(options.timeout(), defaults.timeout()));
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
  private static void stop(Observation observation, String outcome) {
    try {
      if (!observation.isNoop()) {
        observation.lowCardinalityKeyValue("outcome", outcome).stop();
      }
    } catch (RuntimeException e) {
      new BackgroundLog(Locker.class).warn("An observation handler failed", e);
    }
  }

  @Override
  public HeldLock acquire(Collection<String> names, LockOptions options) {
    return handle(enter(names, options, OnBusy.THROW)).orElseThrow();
  }

  private @Nullable LockedCall enter(
      @Nullable Collection<String> names, LockOptions options, OnBusy onBusy) {
    if (names == null) {
      throw new IllegalArgumentException("The collection of lock names cannot be null");
    }
    LockRequest.checkCount(names.size());
    List<LockRequest.Name> labelled = new ArrayList<>(names.size());
    for (String name : names) {
      labelled.add(new LockRequest.Name(name, options.label()));
    }
    return enter(labelled, options, onBusy, MethodTransaction.NONE, NO_ARGUMENTS);
  }

  /** A call that the application must end itself, and may forget to. */
  private static Optional<HeldLock> handle(@Nullable LockedCall call) {
    if (call == null) {
      return Optional.empty();
    }
    try {
      call.scope.watchHandle(call);
      return Optional.of(call);
    } catch (Error e) {
      call.scope.abandon();
      throw e;
    }
  }

  /** Unlike closing a {@link HeldLock}, the exit here sees what the work threw. */
  @Override
  public <T extends @Nullable Object, E extends Exception> T call(
      String name, LockOptions options, Work<T, E> work) throws E {
    LockedCall call = requireNonNull(enter(Collections.singletonList(name), options, OnBusy.THROW));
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
    return handle(enter(names, timed, OnBusy.SKIP));
  }

  @Override
  public Leadership lead(String name, Leadership.Task task) {
    reserved.check(Names.check(name), LEADER);
    return leaders.enter(name, () -> acquire(name, LEADER), requireNonNull(task, "task"));
  }

  @Override
  public Optional<LockHolder> holder(String name, LockOptions options) {
    return holderIds(name, options).stream()
        .filter(id -> id != 0)
        .findFirst()
        .map(engine.client()::describe);
  }

  @Override
  public boolean isFree(String name) {
    return holderIds(name, LockOptions.defaults()).get(0) == 0;
  }

  /** Asks for the id of the session that has each of the lock's slots, and then its own name. */
  public List<Long> holderIds(String name, LockOptions options) {
    Names.check(name);
    try {
      return engine
          .client()
          .holderIds(
              spelling -> {
                LockName lock = spelling.of(name, options.prefixed());
                return Stream.concat(LockKind.of(options).slots(lock).stream(), Stream.of(lock))
                    .map(LockName::onServer)
                    .toList();
              });
    } catch (SessionFailure failure) {
      Spelling spelling = engine.client().spelling();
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

  @Override
  public long token() {
    return Tokens.of(engine.held(), tables, this::assertHeld);
  }
}
