package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.internal.core.WaitingLine.Tried;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.ServerLock;
import io.github.namedlock.internal.server.WaitTask;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The queue of a lock that has one holder at a time. The other kinds are built on it. */
final class ExclusiveQueue extends LockQueue {

  /** The pause between two polls, as a share of the time since {@link #lockedAt}. */
  private static final double POLL_PAUSE_SHARE = 0.01;

  /** A caller that has waited less than this share of {@link #firstWait} has come late. */
  private static final double LATE_SHARE = 0.8;

  /** A hand-over between nodes is a small part of this, so a stretch is never cut shorter. */
  private static final long SHORTEST_STRETCH_NANOS = MILLISECONDS.toNanos(4);

  private final LockClient client;
  private final Events events;

  private @Nullable LocalHold holder;
  private @Nullable ServerLock lock;

  /** When the node last got the lock, or else when the queue was made. */
  private long lockedAt = System.nanoTime();

  /** How long the first waiter had waited by then. */
  private long firstWait;

  // What it has asked of the server.
  private @Nullable CompletableFuture<?> connecting;
  private @Nullable ServerLock take;
  private @Nullable WaitTask wait;
  private final Releases releases;

  ExclusiveQueue(LockName name, LockClient client, Events events) {
    super(name, LockKind.EXCLUSIVE);
    this.client = client;
    this.events = events;
    releases = new Releases(events);
  }

  @Override
  List<LocalHold> holds() {
    return holder == null ? List.of() : List.of(holder);
  }

  @Override
  List<LocalHold> releasedHolds() {
    return releases.holds();
  }

  @Override
  boolean isIdle() {
    return holder == null && lock == null && !isAsking() && wait == null && line.first() == null;
  }

  private boolean isAsking() {
    return connecting != null || take != null || !releases.isEmpty();
  }

  @Override
  void advance(Step step, boolean poll) {
    if (holder != null) {
      endHoldIfOver(holder, step);
    }
    readAnswers(step);
    if (holder == null && lock != null && releases.isEmpty()) {
      giveToNextWaiter(lock, step);
    }
    if (holder != null && line.hasOverdue()) {
      line.refuseOverdue(Tried.ZERO_TIMES, Refusal.heldHere(holder), step);
    }
    boolean wanted = holder == null && line.first() != null;
    if (wait != null && !wanted && wait.cancel()) {
      wait = null;
    } else if (wait != null && wait.session() == null) {
      client.schedule(wait);
    }
    if (wanted && !releases.isEmpty()) {
      // With no waiter, the end of a release can be left for the next caller or tick to find.
      step.awaited.add(releases.first());
    } else if (wanted
        && !isAsking()
        && (wait == null || line.hasOverdue() || (poll && isPolled()))) {
      ask(step);
    }
  }

  /** Whether it has a wait for which no session is free. */
  private boolean isPolled() {
    return wait != null && wait.session() == null;
  }

  /** A name that has been busy for long will probably stay so, and is left to the ticks. */
  @Override
  OptionalLong nextPoll() {
    if (!isPolled() || isAsking()) {
      return OptionalLong.empty();
    }
    long now = System.nanoTime();
    long pause = (long) (POLL_PAUSE_SHARE * (now - lockedAt));
    return pause < LibraryThreads.TICK_NANOS ? OptionalLong.of(now + pause) : OptionalLong.empty();
  }

  private void endHoldIfOver(LocalHold hold, Step step) {
    boolean lost = hold.isLost();
    if (lost) {
      hold.reportLoss(events, step);
    }
    if (!hold.isOver()) {
      return;
    }
    if (lost || hold.isGuardOpen() || !isNextTurnHere()) {
      releases.release(hold.serverLock(), hold, step);
      lock = null;
    }
    holder = null;
    hold.reportEnd(events, step);
  }

  /**
   * Whether to pass the lock on inside this node. A caller that has waited much less than the first
   * did has probably come after some on other nodes. But where names are polled, a lock that is
   * released may lie idle, which makes everyone wait longer.
   */
  private boolean isNextTurnHere() {
    Waiter next = line.first();
    if (next == null) {
      return false;
    }
    long now = System.nanoTime();
    return now - lockedAt < SHORTEST_STRETCH_NANOS
        || (now - lockedAt < STRETCH_NANOS
            && (now - next.since > LATE_SHARE * firstWait || client.isCrowded()));
  }

  private void giveToNextWaiter(ServerLock free, Step step) {
    Waiter next = line.first();
    if (next == null || !free.isUsable()) {
      releases.release(free, null, step);
      lock = null;
    } else {
      giveTo(next, step);
    }
  }

  /** Makes a waiter the holder, in place of any other. The queue must have the lock. */
  void giveTo(Waiter waiter, Step step) {
    holder = new LocalHold(requireNonNull(lock), waiter.lock, waiter.user);
    waiter.hold = holder;
    waiter.wake(step);
  }

  private void ask(Step step) {
    LeasedSession session = client.current();
    if (session == null) {
      connecting = client.connect();
      step.awaited.add(connecting);
    } else {
      line.countTry();
      take = ServerLock.take(name, session);
      step.flush(session);
      step.awaited.add(take.answered());
    }
  }

  private void readAnswers(Step step) {
    if (connecting != null && connecting.isDone()) {
      line.refuseIfFailed(connecting, step);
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
    releases.readAnswers(step);
  }

  private void readWait(ServerLock tried, Step step) {
    if (tried.wasGranted()) {
      accept(tried, step);
    } else if (tried.session().isValid()) {
      line.refuseIfFailed(tried.answered(), step);
    }
  }

  private void readTake(ServerLock tried, Step step) {
    if (tried.wasGranted()) {
      accept(tried, step);
    }
    if (line.refuseIfFailed(tried.answered(), step)
        || lock != null
        || isOwnWait(tried.holderId())) {
      return;
    }
    // With no holder's id, the name changed hands within the statement, so the overdue ask again.
    if (tried.metCommitGuard()) {
      line.refuseOverdue(Tried.ONCE, Refusal.COMMITTING, step);
    } else if (tried.holderId() != 0) {
      line.refuseOverdue(Tried.ONCE, Refusal.heldBy(tried.holderId()), step);
    }
    Waiter patient = wait != null ? null : line.lastPatient();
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
      Waiter first = line.first();
      lockedAt = System.nanoTime();
      firstWait = first == null ? 0 : lockedAt - first.since;
      lock = granted;
    } else {
      releases.release(granted, null, step);
    }
  }
}
