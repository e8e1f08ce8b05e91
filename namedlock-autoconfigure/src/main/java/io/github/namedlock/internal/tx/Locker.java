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
import io.github.namedlock.internal.core.Hold;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.core.Section;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.Sessions;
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
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Takes locks for the annotation and for {@link NamedLocks}, so that every promise holds for both.
 */
public final class Locker implements NamedLocks {

  /** How the locked work relates to transactions. */
  public enum Demarcation {
    /** Unknown: it joins the caller's transaction if there is one. */
    NONE,
    /**
     * A read-write {@code @Transactional} method that joins the caller's transaction or starts one.
     */
    JOINS,
    /**
     * A read-write {@code @Transactional} method that joins the caller's transaction or has none.
     */
    MAY_JOIN,
    /** A read-write {@code @Transactional} method that always starts its own transaction. */
    STARTS,
    /** A method that suspends the caller's transaction, and commits nothing itself. */
    SUSPENDS;

    boolean writesInCallers() {
      return this == JOINS || this == MAY_JOIN;
    }

    boolean endsWithCommit() {
      return this == JOINS || this == STARTS;
    }

    boolean suspendsCaller() {
      return this == STARTS || this == SUSPENDS;
    }
  }

  /** The {@code namedlock} properties that options fall back on. */
  public record Defaults(Duration timeout, boolean allowStaleReads) {}

  private final LockEngine engine;
  private final Defaults defaults;
  private final Pins pins = new Pins();
  private volatile ObservationRegistry observations = ObservationRegistry.NOOP;

  public Locker(LockEngine engine, Defaults defaults) {
    this.engine = engine;
    this.defaults = defaults;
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
   * @return null if one is busy and {@code onBusy} is {@code SKIP}
   */
  public @Nullable LockedCall enter(
      List<LockRequest.Name> names, LockOptions options, OnBusy onBusy, Demarcation demarcation) {
    if (names.isEmpty()) {
      return new LockedCall(engine, engine.nothing(options), pins, demarcation);
    }
    if (demarcation.writesInCallers() && OpenTransactions.isInCallback()) {
      throw new NamedLockException(
          "Lock "
              + Names.quote(names.get(0).text())
              + " was asked for by a method that would join a transaction that is over, as in an"
              + " after-commit listener. Its writes would be committed after the lock is released,"
              + " or never. Give the locked method Propagation.REQUIRES_NEW.");
    }
    boolean needsCurrentData =
        !options.allowStaleReads()
            && !defaults.allowStaleReads()
            // With no transaction to suspend, even REQUIRES_NEW uses the request's EntityManager.
            && !(demarcation.suspendsCaller()
                && (TransactionSynchronizationManager.isActualTransactionActive()
                    || OpenTransactions.isInCallback()));
    Attempt attempt = attempt(names, options);
    Observation observation = observe(names);
    Section section = null;
    try {
      section =
          attempt.await(
              pins::isChecked,
              name -> {
                if (needsCurrentData) {
                  StaleReads.refuseIfUnsafe(name);
                }
              });
    } finally {
      stop(observation, attempt, section);
    }
    if (section == null) {
      if (onBusy == OnBusy.SKIP && attempt.wasBusy()) {
        return null;
      }
      // It may have been made on another thread, and the caller wants to see its own stack.
      throw (NamedLockException) attempt.failure().join().fillInStackTrace();
    }
    LockedCall call = new LockedCall(engine, section, pins, demarcation);
    boolean checked = needsCurrentData && attempt.wasChecked();
    try {
      StaleReads.forgetResults();
      if (checked) {
        StaleReads.refreshEntities();
        if (!OpenTransactions.wouldOutlastSuspension()) {
          attempt.markChecked();
        }
      }
      call.checkBeforeStart();
      // Last, because a lock under which nothing ran must not bind the caller's transaction.
      OpenTransactions.enter(section);
      pins.keepForTransaction(section, checked);
      return call;
    } catch (RuntimeException | Error e) {
      section.close(true, false).join();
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
      return CompletableFuture.completedFuture(enter(names, options, onBusy, Demarcation.NONE));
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
                if (!result.complete(new LockedCall(engine, section, pins, Demarcation.NONE))) {
                  section.close(false, false);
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
  private static void stop(Observation observation, Attempt attempt, @Nullable Section section) {
    try {
      if (!observation.isNoop()) {
        observation
            .lowCardinalityKeyValue("outcome", section != null ? "acquired" : attempt.outcome())
            .stop();
      }
    } catch (RuntimeException e) {
      LogFactory.getLog(Locker.class).warn("An observation handler failed", e);
    }
  }

  @Override
  public HeldLock acquire(Collection<String> names, LockOptions options) {
    return requireNonNull(enter(labelled(names, options), options, OnBusy.THROW, Demarcation.NONE));
  }

  @Override
  public Optional<HeldLock> tryAcquire(Collection<String> names, LockOptions options) {
    LockOptions timed = options.timeout() == null ? options.withTimeout(Duration.ZERO) : options;
    return Optional.ofNullable(
        enter(labelled(names, options), timed, OnBusy.SKIP, Demarcation.NONE));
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
    Sessions sessions = engine.sessions();
    try {
      return sessions
          .connect()
          .thenCompose(
              channel ->
                  sessions.holder(requireNonNull(sessions.names()).of(name, options.prefixed())))
          .join();
    } catch (CompletionException e) {
      SessionFailure failure = SessionFailure.of(e);
      throw new NamedLockUnavailableException(
          "Cannot tell who has lock " + Names.quote(name) + ": " + failure.reason() + ".",
          failure.getCause());
    }
  }

  @Override
  public void assertHeld() {
    List<Hold> holds = engine.held();
    if (holds.isEmpty()) {
      throw new IllegalStateException(
          "This thread holds no named lock. Was the method called through this, or on another"
              + " thread?");
    }
    holds.forEach(LockedCall::assertNotLost);
  }
}
