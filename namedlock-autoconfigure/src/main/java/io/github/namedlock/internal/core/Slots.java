package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.ServerLock;
import io.github.namedlock.internal.server.SlotSearch;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * This node's dealings with one lock's slots: those that it has, and its one search at a time for
 * more. The {@code LockTable}'s monitor guards it.
 *
 * <p>A session can wait for one name only, so a node that needs any slot, or all of them, searches
 * again and again. Each pause is a quarter of the time spent so far, and a tick at most.
 */
final class Slots {

  private static final long SHORTEST_PAUSE_NANOS = MICROSECONDS.toNanos(200);

  /** In the order in which they were granted. */
  final List<HeldSlot> held = new ArrayList<>();

  private final LockName gateName;
  private final List<LockName> names;
  private final WaitingLine line;
  private final Gate gate;
  private final LockClient client;
  private final Events events;
  private final Releases releases;

  private @Nullable CompletableFuture<?> connecting;
  private @Nullable SlotSearch search;

  /** How many slots the node had when the search was sent. The search leaves those out. */
  private int heldBeforeSearch;

  /** What the last search found free. Null unless it missed, so that the next one is a guess. */
  private @Nullable List<LockName> seenFree;

  private @Nullable ServerLock lastTurn;
  private @Nullable Long searchingSince;
  private boolean alarmSet;
  private long pauseEnd;

  Slots(LockQueue queue, Gate gate, LockClient client, Events events) {
    this.gate = gate;
    this.client = client;
    this.events = events;
    gateName = queue.name;
    names = queue.kind.slots(queue.name);
    line = queue.line;
    releases = new Releases(events);
  }

  List<LocalHold> holds() {
    return held.stream().flatMap(slot -> slot.holds.stream()).toList();
  }

  List<LocalHold> releasedHolds() {
    return releases.holds();
  }

  boolean isIdle() {
    return held.isEmpty() && !isSearching() && releases.isEmpty();
  }

  boolean isSearching() {
    return connecting != null || search != null;
  }

  /** How many slots the search that is on its way tries to take. */
  int takesOnTheirWay() {
    return search == null ? 0 : search.takes();
  }

  void endHoldsThatAreOver(Step step, boolean all) {
    held.forEach(slot -> slot.endHoldsThatAreOver(events, step, all));
  }

  /** Takes a granted slot into {@link #held}, unless it is there. */
  HeldSlot keep(ServerLock granted) {
    for (HeldSlot slot : held) {
      if (slot.lock == granted) {
        return slot;
      }
    }
    HeldSlot slot = new HeldSlot(granted);
    held.add(slot);
    return slot;
  }

  void release(HeldSlot slot, Step step) {
    release(slot.lock, slot.lastHold, step);
    held.remove(slot);
    stopPausing();
  }

  void release(ServerLock granted, @Nullable LocalHold lastHold, Step step) {
    releases.release(granted, lastHold, step);
  }

  /** Returns the search if it has been answered. It does so until {@link #finishSearch}. */
  @Nullable SlotSearch readAnswers(Step step) {
    releases.readAnswers(step);
    if (connecting != null && connecting.isDone()) {
      line.refuseIfFailed(connecting, step);
      connecting = null;
    }
    if (search == null || !search.answered().isDone()) {
      return null;
    }
    if (line.refuseIfFailed(search.answered(), step)) {
      search = null;
    }
    return search;
  }

  /** Whether an answered search has left no slot free. */
  boolean foundFull(SlotSearch answered) {
    return heldBeforeSearch + answered.covers() == names.size() && answered.free().isEmpty();
  }

  /** {@code blocked} says that another search at once would find the same. */
  void finishSearch(boolean blocked) {
    SlotSearch answered = requireNonNull(search);
    boolean missed = blocked || answered.granted().size() < answered.takes();
    seenFree = missed ? answered.free() : null;
    search = null;
    if (!blocked) {
      stopPausing();
    } else {
      startPause();
    }
  }

  private void startPause() {
    long now = System.nanoTime();
    long since = searchingSince == null ? now : searchingSince;
    searchingSince = since;
    pauseEnd =
        now
            + Math.max(
                SHORTEST_PAUSE_NANOS, Math.min(LibraryThreads.TICK_NANOS, (now - since) / 4));
    alarmSet = false;
  }

  private void stopPausing() {
    searchingSince = null;
  }

  /** Whether a search can be sent now. If only a pause prevents that, its end wakes the queue. */
  boolean maySearch(Step step) {
    if (gate.turn() != lastTurn) {
      lastTurn = gate.turn();
      stopPausing();
    }
    if (isSearching()) {
      return false;
    }
    long left = searchingSince == null ? 0 : pauseEnd - System.nanoTime();
    if (left > 0 && !alarmSet) {
      step.wakeAfter(left);
      alarmSet = true;
    }
    return left <= 0;
  }

  /** Called while nobody waits, so that the next caller starts afresh. */
  void forgetSearches() {
    seenFree = null;
    stopPausing();
  }

  /**
   * Tries to take up to {@code count} slots. The first try is a guess, which mostly succeeds. After
   * a miss, a search also looks at all other slots.
   *
   * @param force as for {@link SlotSearch}
   */
  void searchToTake(int count, boolean force, Step step) {
    Set<LockName> own = new HashSet<>();
    held.forEach(slot -> own.add(slot.lock.name()));
    Set<LockName> candidates = new LinkedHashSet<>(seenFree == null ? List.of() : seenFree);
    candidates.removeAll(own);
    int enough = seenFree == null ? count : names.size();
    int start = ThreadLocalRandom.current().nextInt(names.size());
    for (int i = 0; i < names.size() && candidates.size() < enough; i++) {
      LockName slot = names.get((start + i) % names.size());
      if (!own.contains(slot)) {
        candidates.add(slot);
      }
    }
    List<LockName> all = List.copyOf(candidates);
    int takes = Math.min(count, all.size());
    send(all.subList(0, takes), all.subList(takes, all.size()), force, step);
  }

  /** Looks at every slot. */
  void lookAtAll(Step step) {
    send(List.of(), names, false, step);
  }

  /** Looks at the gate alone. */
  void lookAtGate(Step step) {
    send(List.of(), List.of(), false, step);
  }

  /** Slots go on the shared session, so that the spare ones stay free to wait. */
  private void send(List<LockName> wanted, List<LockName> watched, boolean force, Step step) {
    LeasedSession session = client.current();
    if (session == null) {
      connecting = client.connect();
      step.awaited.add(connecting);
    } else {
      line.countTry();
      heldBeforeSearch = held.size();
      search = new SlotSearch(gateName, gate.turn(), force, wanted, watched, session);
      step.flush(session);
      step.awaited.add(search.answered());
    }
  }
}
