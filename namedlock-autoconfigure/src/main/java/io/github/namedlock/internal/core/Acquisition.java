package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.server.DeadlockProbe;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.Spelling;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One call's way to its locks, all or none, under one deadline. It waits for one name at a time,
 * and only while holding names that sort before it, so two acquisitions cannot deadlock. Free names
 * are taken many to a statement: first all at once, and after a busy one in rounds that double.
 *
 * <p>{@link #advance} does whatever can be done without waiting, and one thread at a time calls it:
 * the caller's in {@link #await}, or else whichever has news for it in an {@code AsyncAcquisition}.
 */
public final class Acquisition {

  /** How long a wait lasts before a deadlock is suspected. */
  private static final long SUSPICION_NANOS = SECONDS.toNanos(1);

  private final LockRequest request;
  private final LockScope scope;
  private final LockTable table;
  private final LockClient client;
  private final Events events;

  /** Null for work that belongs to no thread, and so re-enters nothing. */
  private final @Nullable ThreadLocks owner;

  private final long startedAt = System.nanoTime();
  private final long deadline;
  private volatile boolean cancelled;

  private @Nullable CompletableFuture<?> connecting;
  private @Nullable LockPlan plan;
  private List<LocalHold> holds = new ArrayList<>(0);
  private @Nullable Round round;
  private @Nullable DeadlockProbe probe;
  private @Nullable CompletableFuture<?> probeOrWakeUp;
  private @Nullable Refusal refusal;

  Acquisition(
      LockRequest request,
      LockScope scope,
      @Nullable ThreadLocks owner,
      LockTable table,
      LockClient client,
      Events events) {
    this.request = request;
    this.scope = scope;
    this.owner = owner;
    this.table = table;
    this.client = client;
    this.events = events;
    deadline = startedAt + Deadlines.nanos(request.timeout());
    scope.user.thread = owner == null ? null : owner.thread;
  }

  /** The scope that it fills. Whatever goes wrong, abandoning that leaves nothing behind. */
  public LockScope scope() {
    return scope;
  }

  /**
   * Finds out which of the locks this thread has already. The node's first call connects for it.
   *
   * @return null if the server could not be reached, so that {@link #await} fails at once
   */
  public @Nullable LockPlan plan() {
    block(this::connect);
    return plan;
  }

  /** Waits for the locks. Returns null if it has them, and its scope has started. */
  public @Nullable RefusedCall await() {
    if (plan != null && plan.mayWait() && Thread.currentThread().isInterrupted()) {
      refusal = Refusal.ABANDONED;
    }
    block(this::advance);
    return conclude();
  }

  private void block(Supplier<@Nullable CompletableFuture<?>> work) {
    boolean interrupted = false;
    while (true) {
      long untilDeadline = deadline - System.nanoTime();
      CompletableFuture<?> awaited = work.get();
      if (awaited == null) {
        break;
      }
      long sleep = untilDeadline > 0 ? deadline - System.nanoTime() : Long.MAX_VALUE;
      try {
        awaited.get(Math.min(sleep, Futures.LONGEST_SLEEP_NANOS), NANOSECONDS);
      } catch (InterruptedException e) {
        interrupted = true;
        cancelled = true;
      } catch (ExecutionException | TimeoutException e) {
        // The next look finds out what has happened.
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Ends the wait at the next look. It is too late for that if the locks have been granted. */
  void cancel() {
    cancelled = true;
  }

  /** Returns what it must wait for before it has a plan or a refusal, or else null. */
  private @Nullable CompletableFuture<?> connect() {
    while (plan == null && refusal == null) {
      Spelling spelling = client.spelling();
      SessionFailure failure = connecting == null ? null : Futures.failure(connecting);
      if (spelling != null) {
        scope.locks = request.resolve(spelling);
        plan =
            owner != null && owner.holdsAny()
                ? table.plan(scope.user, scope.locks)
                : LockPlan.allWanted(scope.locks);
      } else if (cancelled) {
        refusal = Refusal.ABANDONED;
      } else if (failure != null
          && (isExpired() || failure.kind() == SessionFailure.Kind.REFUSED)) {
        refusal = Refusal.unavailable(failure);
      } else {
        connecting = connecting == null || failure != null ? client.connect() : connecting;
        return connecting;
      }
    }
    return null;
  }

  /**
   * Returns what it must wait for before it has all its locks or a refusal, or else null. Whatever
   * this throws, a later call carries on.
   */
  @Nullable CompletableFuture<?> advance() {
    CompletableFuture<?> awaited = connect();
    while (awaited == null && refusal == null && holds.size() < wanted().size()) {
      if (round == null) {
        round = newRound(0, wanted().size());
      }
      Waiter waiter = round.lastWaiting();
      if (waiter == null) {
        endRound(round);
      } else {
        awaited = waitFor(waiter, round);
      }
    }
    return awaited == null && refusal != null ? giveUp(refusal) : awaited;
  }

  private List<LockRequest.Lock> wanted() {
    return requireNonNull(plan).wanted;
  }

  private boolean isExpired() {
    return System.nanoTime() - deadline >= 0;
  }

  private Round newRound(int from, int size) {
    boolean holdsOtherLocks = owner != null && owner.holdsAny();
    List<Waiter> waiters = new ArrayList<>(1);
    for (LockRequest.Lock lock : wanted().subList(from, Math.min(wanted().size(), from + size))) {
      waiters.add(new Waiter(scope.user, lock, deadline, holdsOtherLocks));
    }
    return new Round(waiters, System.nanoTime(), waiters.size() == 1 || isExpired());
  }

  /** Returns null if there is more to do at once. */
  private @Nullable CompletableFuture<?> waitFor(Waiter waiter, Round current) {
    long now = System.nanoTime();
    boolean patient = current.waiters().size() == 1 && now - deadline < 0;
    if (cancelled) {
      refusal = Refusal.ABANDONED;
    } else if (!waiter.queued || (!patient && !waiter.isOverdue())) {
      table.enqueue(current.waiters(), patient, owner != null);
    } else if (!patient && now - deadline > client.lease().longestSilenceNanos()) {
      refusal = Refusal.NO_ANSWER;
    } else if (patient && now - current.startedAt() >= SUSPICION_NANOS) {
      return probeWhileWaiting(waiter);
    } else {
      return waiter.wakeUp;
    }
    return null;
  }

  private @Nullable CompletableFuture<?> probeWhileWaiting(Waiter waiter) {
    if (probe != null && probe.result().getNow(false)) {
      refusal = Refusal.DEADLOCK;
      return null;
    }
    if (probe == null || probe.result().isDone()) {
      // Any holder of a permit can end a wait for one, so permits are part of no cycle.
      List<LockName> held =
          (owner == null ? holds : concat(owner.holds(), holds))
              .stream()
                  .filter(hold -> !hold.lock.kind().hasPermits())
                  .map(LocalHold::name)
                  .distinct()
                  .toList();
      if (held.isEmpty() || waiter.lock.kind().hasPermits()) {
        return waiter.wakeUp;
      }
      DeadlockProbe next = new DeadlockProbe(held, waiter.lock.name(), waiter::isWaiting);
      probeOrWakeUp = CompletableFuture.anyOf(next.result(), waiter.wakeUp);
      probe = next;
    }
    client.schedule(probe);
    return probeOrWakeUp;
  }

  private void endRound(Round ended) {
    int size = ended.waiters().size();
    int gap = ended.firstGap();
    List<LocalHold> got = ended.holds(0, gap);
    int next = holds.size() + gap;
    probe = null;
    if (next == wanted().size()) {
      endLastRound(concat(holds, got));
      return;
    }
    if (gap < size) {
      Refusal why = Objects.requireNonNullElse(ended.waiters().get(gap).refusal, Refusal.ABANDONED);
      if (ended.refusalIsFinal() || why.equals(Refusal.SHUT_DOWN)) {
        refusal = why;
        return;
      }
      table.giveBack(scope.user, ended.holds(gap, size));
    }
    Round following = newRound(next, gap < size ? 1 : 2 * size);
    holds.addAll(got);
    round = following;
  }

  /** A lock taken early can have been lost during the wait for a later one. */
  private void endLastRound(List<LocalHold> all) {
    LocalHold lost = LocalHold.firstLost(all);
    if (lost == null) {
      holds = all;
    } else if (isExpired()) {
      refusal = Refusal.unavailable(lost.serverLock().session().failure());
    } else {
      table.giveBack(scope.user, all);
      holds.clear();
      round = null;
    }
  }

  private static List<LocalHold> concat(List<LocalHold> first, List<LocalHold> second) {
    return first.isEmpty() ? second : Stream.concat(first.stream(), second.stream()).toList();
  }

  /** A caller that is told "busy" can rely on its other names being free again. */
  private @Nullable CompletableFuture<?> giveUp(Refusal why) {
    scope.close(false);
    return why.reason() != Refusal.Reason.BUSY || round == null
        ? null
        : LocalHold.pendingRelease(concat(holds, round.holds(0, round.waiters().size())));
  }

  /** Starts the scope or returns the refusal, and tells the listeners either way. */
  @Nullable RefusedCall conclude() {
    Duration waited = Duration.ofNanos(System.nanoTime() - startedAt);
    if (refusal != null) {
      LockRequest.Lock lock = obstacle();
      LockRequest.Name given = request.names().get(0);
      NamedLockListener.LockEvent event =
          lock == null
              ? new NamedLockListener.LockEvent(
                  given.text(), given.label(), waited, refusal.detail())
              : new NamedLockListener.LockEvent(
                  lock.name().onServer(), lock.label(), waited, refusal.detail());
      RefusedCall refused =
          new RefusedCall(refusal, event, lock == null ? null : lock.name(), client);
      refused.report(events);
      return refused;
    }
    scope.start(concat(requireNonNull(plan).reentered, holds));
    if (owner != null) {
      scope.attach(owner);
    }
    for (LocalHold hold : holds) {
      hold.announced = true;
      events.fire(
          new NamedLockListener.LockEvent(hold.name().onServer(), hold.lock.label(), waited, ""),
          NamedLockListener::acquired);
    }
    return null;
  }

  /** The lock that it did not get, unless no server has said how to spell that. */
  private LockRequest.@Nullable Lock obstacle() {
    if (round == null) {
      return plan == null ? null : wanted().get(0);
    }
    return round.waiters().get(Math.min(round.firstGap(), round.waiters().size() - 1)).lock;
  }
}
