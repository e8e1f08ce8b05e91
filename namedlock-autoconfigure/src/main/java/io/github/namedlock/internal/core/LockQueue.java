package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.ServerLock;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.WaitTask;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One name that somebody on this node holds or wants: its holder, its waiters, and the one request
 * at a time that goes to the server for all of them. The {@code LockTable}'s monitor guards it.
 *
 * <p>Nothing tells a queue what has happened. {@link #advance} looks at the state and does what
 * that calls for, and each change takes effect in one write. So it may be called at any time, and
 * after an {@link Error} in the middle the next call carries on. The lists are linked, because an
 * {@code ArrayDeque} that cannot grow for want of memory loses its content.
 */
@SuppressWarnings("JdkObsolete")
final class LockQueue {

  /** How long local waiters pass a lock among themselves before other nodes get their turn. */
  private static final long STRETCH_NANOS = MILLISECONDS.toNanos(20);

  /** A full queue is searched for waiters that have left this often at most. */
  private static final long RECOUNT_NANOS = MILLISECONDS.toNanos(1);

  final LockName name;
  private final LockClient client;
  private final Events events;

  /** In order of arrival. One that no longer waits is dropped when it is next met. */
  private final Deque<Waiter> waiters = new LinkedList<>();

  /** The waiters whose time is up. Each leaves with the next answer that is fresh enough for it. */
  private final Deque<Waiter> overdue = new LinkedList<>();

  private @Nullable LocalHold holder;
  private @Nullable ServerLock lock;
  private long lockedAt;
  private long countedAt = System.nanoTime();

  // What it has asked of the server.
  private @Nullable CompletableFuture<?> connecting;
  private @Nullable ServerLock take;
  private long takes;
  private @Nullable WaitTask wait;
  private final List<ServerLock> releasing = new ArrayList<>(0);
  private @Nullable LocalHold releasedHold;

  LockQueue(LockName name, LockClient client, Events events) {
    this.name = name;
    this.client = client;
    this.events = events;
  }

  @Nullable LocalHold holder() {
    return holder;
  }

  /** The last hold, while its release is on its way. */
  @Nullable LocalHold releasedHold() {
    return releasedHold;
  }

  Stream<Waiter> waiters() {
    return waiters.stream().filter(Waiter::isWaiting);
  }

  boolean isIdle() {
    return holder == null && lock == null && !isAsking() && wait == null && first(waiters) == null;
  }

  private boolean isAsking() {
    return connecting != null || take != null || !releasing.isEmpty();
  }

  /** Returns false if {@code limit} callers are waiting already. */
  boolean add(Waiter waiter, int limit) {
    while (!waiters.isEmpty() && !waiters.getLast().isWaiting()) {
      waiters.removeLast();
    }
    if (waiters.size() >= limit && System.nanoTime() - countedAt > RECOUNT_NANOS) {
      waiters.removeIf(other -> !other.isWaiting());
      countedAt = System.nanoTime();
    }
    if (waiters.size() < limit) {
      waiters.add(waiter);
      waiter.queued = true;
    }
    return waiter.queued;
  }

  /** Ends a waiter's patience. Only a local holder or a fresh answer then makes the name "busy". */
  void expire(Waiter waiter) {
    overdue.add(waiter);
    waiter.firstTakeAfterDeadline = takes + 1;
  }

  /** {@code poll} has it try without waiting if there is no session for its wait. */
  void advance(Step step, boolean poll) {
    if (holder != null) {
      endHoldIfOver(holder, step);
    }
    readAnswers(step);
    if (holder == null && lock != null && releasing.isEmpty()) {
      giveToNextWaiter(lock, step);
    }
    if (holder != null && first(overdue) != null) {
      refuseOverdue(Long.MAX_VALUE, Refusal.heldHere(holder), step);
    }
    boolean wanted = holder == null && first(waiters) != null;
    if (wait != null && !wanted && wait.cancel()) {
      wait = null;
    } else if (wait != null && wait.session() == null) {
      client.schedule(wait);
    }
    if (wanted && !releasing.isEmpty()) {
      // With no waiter, the end of a release can be left for the next caller or tick to find.
      step.awaited.add(releasing.get(0).release());
    } else if (wanted
        && !isAsking()
        && (wait == null || first(overdue) != null || (poll && wait.session() == null))) {
      ask(step);
    }
  }

  private void endHoldIfOver(LocalHold hold, Step step) {
    boolean lost = hold.isLost();
    if (lost) {
      reportLoss(hold, step);
    }
    if (hold.isInUse() || (!lost && hold.keepUntil - System.nanoTime() > 0)) {
      return;
    }
    if (lost
        || hold.isGuardOpen()
        || first(waiters) == null
        || System.nanoTime() - lockedAt > STRETCH_NANOS) {
      hold.released = release(hold.serverLock(), step);
      releasedHold = hold;
      lock = null;
    }
    holder = null;
    if (hold.announced) {
      step.later(() -> events.fire(hold.event(), NamedLockListener::released));
    }
  }

  private void reportLoss(LocalHold hold, Step step) {
    if (hold.announced && !hold.lossReported) {
      step.later(() -> events.fire(hold.event(), NamedLockListener::lost));
      hold.lossReported = true;
    }
  }

  private void giveToNextWaiter(ServerLock free, Step step) {
    Waiter next = first(waiters);
    if (next == null || !free.isUsable()) {
      release(free, step);
      lock = null;
    } else {
      holder = new LocalHold(free, next.lock.label(), next.user);
      next.hold = holder;
      next.wake(step);
    }
  }

  private CompletableFuture<Void> release(ServerLock granted, Step step) {
    if (!releasing.contains(granted)) {
      releasing.add(granted);
    }
    CompletableFuture<Void> released = granted.release();
    flush(granted.session(), step);
    return released;
  }

  private void ask(Step step) {
    LeasedSession session = client.current();
    if (session == null) {
      connecting = client.connect();
      step.awaited.add(connecting);
    } else {
      takes++;
      take = ServerLock.take(name, session);
      flush(session, step);
      step.awaited.add(take.answered());
    }
  }

  private static void flush(LeasedSession session, Step step) {
    step.later(() -> session.flush(step.maySend));
  }

  private void readAnswers(Step step) {
    if (connecting != null && connecting.isDone()) {
      refuseIfFailed(connecting, step);
      connecting = null;
    }
    if (wait != null && wait.result().isDone()) {
      readWait(wait.result().join(), step);
      wait = null;
    }
    if (take != null && take.answered().isDone()) {
      readTake(take, step);
      take = null;
    }
    releasing.removeIf(released -> released.release().isDone());
    if (releasedHold != null && releasing.isEmpty()) {
      if (releasedHold.releaseFailed()) {
        reportLoss(releasedHold, step);
      }
      releasedHold = null;
    }
  }

  private void readWait(ServerLock tried, Step step) {
    if (tried.wasGranted()) {
      accept(tried, step);
    } else if (tried.session().isValid()) {
      refuseIfFailed(tried.answered(), step);
    }
  }

  private void readTake(ServerLock tried, Step step) {
    if (tried.wasGranted()) {
      accept(tried, step);
    }
    if (refuseIfFailed(tried.answered(), step) || lock != null || isOwnWait(tried.holderId())) {
      return;
    }
    // With no holder's id, the name changed hands within the statement, so the overdue ask again.
    if (tried.metCommitGuard()) {
      refuseOverdue(takes, Refusal.COMMITTING, step);
    } else if (tried.holderId() != 0) {
      refuseOverdue(takes, Refusal.heldBy(tried.holderId()), step);
    }
    Waiter patient = wait != null ? null : lastPatient();
    if (patient != null) {
      wait = new WaitTask(name, patient.deadline, client.lease());
      step.awaited.add(wait.result());
    }
  }

  /** A name that this queue's own wait has won is on its way here, and is not busy. */
  private boolean isOwnWait(long holderId) {
    LeasedSession spare = wait == null ? null : wait.session();
    return spare != null && spare.id() == holderId && spare.isValid();
  }

  /**
   * Of two grants at once, one is lost. A holder of the older one still keeps local waiters out.
   */
  private void accept(ServerLock granted, Step step) {
    if (lock == null && granted.isUsable()) {
      lockedAt = System.nanoTime();
      lock = granted;
    } else {
      release(granted, step);
    }
  }

  /** Says whether a request has failed. Patient waiters sit out an outage. */
  private boolean refuseIfFailed(CompletableFuture<?> request, Step step) {
    SessionFailure failure = Futures.failure(request);
    if (failure == null) {
      return false;
    }
    Refusal refusal = Refusal.unavailable(failure);
    SessionFailure.Kind kind = failure.kind();
    if (kind == SessionFailure.Kind.REFUSED) {
      waiters.forEach(waiter -> waiter.refuse(refusal, step));
    } else if (kind == SessionFailure.Kind.STATEMENT) {
      waiters().limit(1).forEach(waiter -> waiter.refuse(refusal, step));
    } else if (kind == SessionFailure.Kind.LOST) {
      // A session can have been dead for a second unnoticed, so each waiter gets a try on a new
      // one.
      refuseOverdue(takes - 1, refusal, step);
    } else if (kind != SessionFailure.Kind.DEADLOCK) {
      // A deadlock of sessions is none of threads. Only a probe's counts.
      refuseOverdue(Long.MAX_VALUE, refusal, step);
    }
    return true;
  }

  private void refuseOverdue(long upToTake, Refusal refusal, Step step) {
    for (Waiter next;
        (next = first(overdue)) != null && next.firstTakeAfterDeadline <= upToTake; ) {
      next.refuse(refusal, step);
    }
  }

  private @Nullable Waiter lastPatient() {
    for (Iterator<Waiter> back = waiters.descendingIterator(); back.hasNext(); ) {
      Waiter waiter = back.next();
      if (waiter.isWaiting() && !waiter.isOverdue()) {
        return waiter;
      }
    }
    return null;
  }

  private static @Nullable Waiter first(Deque<Waiter> line) {
    while (!line.isEmpty() && !line.getFirst().isWaiting()) {
      line.removeFirst();
    }
    return line.peekFirst();
  }
}
