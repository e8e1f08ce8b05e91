package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.internal.server.Errand;
import io.github.namedlock.internal.server.LockName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Gets one call's locks, all or none. It waits for one name at a time, and only while holding names
 * that sort before it, so two acquisitions cannot deadlock. Free names are taken many to a
 * statement: first all at once, and after a busy one in rounds that double in size.
 *
 * <p>Guarded by the monitor. Once {@link #done} has completed, the outcome no longer changes.
 */
final class Acquisition {
  /** How long a wait lasts before a deadlock is suspected. */
  static final long SUSPICION_NANOS = SECONDS.toNanos(1);

  final CompletableFuture<Void> done = new CompletableFuture<>();
  final List<LocalHold> holds = new ArrayList<>(1);

  /** The thread that waits, if one does. */
  final @Nullable ThreadLocks owner;

  @Nullable Refusal refusal;

  private final LockTable queues;
  private final List<Map.Entry<LockName, String>> wanted;
  private final long deadline;
  private final List<Waiter> round = new ArrayList<>(1);
  private int unsettled;
  private boolean expired;
  private boolean slow;
  private boolean finished;
  private @Nullable Errand probe;
  private @Nullable Future<?> suspicion;

  /** {@code wanted} has the names in order, each with its label. */
  Acquisition(
      LockTable queues,
      List<Map.Entry<LockName, String>> wanted,
      long deadline,
      @Nullable ThreadLocks owner) {
    this.queues = queues;
    this.wanted = wanted;
    this.deadline = deadline;
    this.owner = owner;
  }

  long deadline() {
    return deadline;
  }

  /** The name that it is waiting for or was refused, with its label. */
  Map.Entry<LockName, String> obstacle() {
    return wanted.get(Math.min(holds.size(), wanted.size() - 1));
  }

  void start() {
    expired = System.nanoTime() - deadline >= 0;
    startRound(wanted.size());
  }

  private void startRound(int size) {
    round.clear();
    for (Map.Entry<LockName, String> name :
        wanted.subList(holds.size(), Math.min(wanted.size(), holds.size() + size))) {
      round.add(new Waiter(this, name.getKey(), name.getValue()));
    }
    unsettled = round.size();
    if (round.isEmpty()) {
      finish();
      return;
    }
    for (Waiter claim : round) {
      queues.enqueue(claim, round.size() == 1 && !expired);
    }
    if (slow && round.size() == 1) {
      Waiter claim = round.get(0);
      suspicion =
          queues.threads.after(SUSPICION_NANOS, () -> queues.monitor.step(() -> showEdge(claim)));
    }
  }

  void claimSettled() {
    if (--unsettled > 0) {
      return;
    }
    cancelProbe();
    Refusal first = null;
    for (Waiter claim : round) {
      if (claim.hold == null) {
        first = first == null ? claim.refusal : first;
      } else if (first == null) {
        holds.add(claim.hold);
      } else {
        queues.giveBack(claim.hold);
      }
    }
    if (refusal == null && first != null && (round.size() == 1 || expired)) {
      refusal = first;
    }
    if (refusal != null) {
      finish();
    } else if (holds.size() < wanted.size()) {
      startRound(first == null ? 2 * round.size() : 1);
    } else {
      finishUnlessLost();
    }
  }

  /** A lock taken early can have been lost during the wait for a later one. */
  private void finishUnlessLost() {
    for (LocalHold hold : holds) {
      if (hold.isLost()) {
        if (expired) {
          refusal = Refusal.unavailable(hold.grant.channel().failure());
          break;
        }
        holds.forEach(queues::giveBack);
        holds.clear();
        startRound(wanted.size());
        return;
      }
    }
    finish();
  }

  private void finish() {
    finished = true;
    if (refusal == null || holds.isEmpty()) {
      queues.monitor.after(() -> done.complete(null));
    } else {
      holds.forEach(queues::giveBack);
      CompletableFuture<?>[] releases =
          holds.stream().map(hold -> hold.released).toArray(CompletableFuture<?>[]::new);
      boolean prompt = refusal.reason() != Refusal.Reason.BUSY;
      queues.monitor.after(
          () ->
              (prompt ? CompletableFuture.allOf() : CompletableFuture.allOf(releases))
                  .thenRun(() -> done.complete(null)));
    }
  }

  /** The deadline has passed. What remains is taken only if it is free. */
  void expire() {
    expired = true;
    cancelProbe();
    round.forEach(queues::expire);
  }

  /** Ends the wait now, unless it has ended already. */
  void abandon(Refusal why) {
    if (!finished && refusal == null) {
      refusal = why;
      round.forEach(claim -> queues.refuse(claim, why));
    }
  }

  /** The first second is up. From now on, each wait for one name keeps its own time. */
  void suspectDeadlock() {
    slow = true;
    if (round.size() == 1) {
      showEdge(round.get(0));
    }
  }

  private void showEdge(Waiter claim) {
    if (expired || probe != null || !claim.isOpen()) {
      return;
    }
    List<LockName> held = new ArrayList<>(owner == null ? List.of() : owner.holds.keySet());
    holds.forEach(hold -> held.add(hold.name()));
    if (!held.isEmpty()) {
      probe =
          queues.sessions.probe(
              held,
              claim.name,
              () -> queues.monitor.step(() -> queues.refuse(claim, Refusal.DEADLOCK)));
    }
  }

  private void cancelProbe() {
    if (suspicion != null) {
      suspicion.cancel(false);
    }
    if (probe != null) {
      probe.cancel();
      probe = null;
    }
  }
}
