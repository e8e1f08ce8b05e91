package io.github.namedlock.internal.jobs;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.LongPredicate;

/**
 * Which of a job's runs near the present are known to be taken, and which are worth asking the
 * server about. Not thread-safe.
 *
 * <p>Runs are nearly always taken in order. So a look asks about those that follow a taken one or
 * are due about now, about one marker of each other holder, and about a sixtieth of the rest.
 */
final class KnownRuns {

  /** How much of the timetable can be worked off between two looks, with room to spare. */
  private static final Duration NEAR = Duration.ofSeconds(2);

  private static final int LOOKS_PER_SWEEP = 60;

  /** What a look is to do about one run's marker. */
  record Plan(List<Long> release, List<Long> take, List<Long> peek) {}

  private static final class Slot {
    Instant forgetAt;
    boolean taken;

    /** The session that had the marker when last seen, or 0. */
    long holder;

    Slot(Instant forgetAt) {
      this.forgetAt = forgetAt;
    }
  }

  private Timetable timetable;
  private final NavigableMap<Long, Slot> slots = new TreeMap<>();
  private long watchedUpTo = Long.MIN_VALUE;
  private Instant watchedUntil = Instant.MIN;
  private Instant lastLook = Instant.MIN;
  private long sweptUpTo = Long.MIN_VALUE;
  private long latestElsewhere = Long.MIN_VALUE;

  KnownRuns(Timetable timetable) {
    this.timetable = timetable;
  }

  boolean isEmpty() {
    return slots.isEmpty();
  }

  boolean isTaken(long run) {
    Slot slot = slots.get(run);
    return slot != null && slot.taken;
  }

  boolean isOvertaken(long run) {
    return run <= latestElsewhere;
  }

  /** Whether other nodes will come across this run's marker in their next look, unprompted. */
  boolean isExpected(long run, Instant now) {
    boolean backlog = timetable.start(timetable.next(run)).plus(NEAR).isBefore(now);
    int steps = 0;
    for (Map.Entry<Long, Slot> earlier : slots.headMap(run, false).descendingMap().entrySet()) {
      if (!isNear(earlier.getKey(), run, ++steps)) {
        break;
      }
      if (earlier.getValue().taken) {
        return !backlog;
      }
    }
    return false;
  }

  private boolean isNear(long taken, long later, int steps) {
    return steps <= 2 || !timetable.start(later).isAfter(timetable.start(taken).plus(NEAR));
  }

  /** This node has taken a run. */
  void takenHere(long run, Instant now) {
    Slot slot = slot(run);
    slot.taken = true;
    slot.forgetAt = Collections.max(List.of(slot.forgetAt, now.plus(timetable.memory())));
  }

  /**
   * Notes who has a run's marker: another session, or 0 for none.
   *
   * @return whether its last holder has gone, whose markers the next look will take over
   */
  boolean seen(long run, long holder) {
    Slot slot = holder == 0 ? slots.get(run) : slot(run);
    if (slot == null) {
      return false;
    }
    long last = slot.holder;
    boolean gone = last != 0 && last != holder;
    if (gone) {
      slots.values().stream()
          .filter(other -> other.holder == last)
          .forEach(other -> other.holder = 0);
    }
    slot.holder = holder;
    if (holder != 0 && !slot.taken) {
      slot.taken = true;
      latestElsewhere = Math.max(latestElsewhere, run);
    }
    return gone;
  }

  /** Adds slots up to the first run that is due beyond the memory ahead. */
  void watch(Instant now) {
    if (now.plus(NEAR).isBefore(lastLook)) {
      // The clock has been put back, and the runs that it had led to are far off again.
      watchAfresh();
    }
    lastLook = now;
    Instant from = now.minus(timetable.memory());
    if (watchedUntil.isBefore(from)) {
      watchRun(timetable.runAt(from));
    }
    while (!watchedUntil.isAfter(now.plus(timetable.memory())) && watchedUpTo != Timetable.NEVER) {
      watchRun(timetable.next(watchedUpTo));
    }
  }

  void setTimetable(Timetable timetable) {
    this.timetable = timetable;
    watchAfresh();
  }

  private void watchAfresh() {
    slots.values().removeIf(slot -> !slot.taken);
    watchedUntil = Instant.MIN;
  }

  private void watchRun(long run) {
    watchedUpTo = run;
    watchedUntil = timetable.start(run);
    slot(run);
  }

  private Slot slot(long run) {
    return slots.computeIfAbsent(
        run, key -> new Slot(timetable.start(timetable.next(run)).plus(timetable.memory())));
  }

  /**
   * Forgets old runs, and says what to do about the markers.
   *
   * @param held whether this node's session has a run's marker
   * @param thorough whether to ask about every one
   */
  Plan plan(Instant now, LongPredicate held, boolean thorough) {
    Plan plan = new Plan(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    slots
        .entrySet()
        .removeIf(slot -> now.isAfter(slot.getValue().forgetAt) && !held.test(slot.getKey()));
    Map<Long, Long> latestOfHolder = new HashMap<>();
    List<Long> rest = new ArrayList<>();
    Long lastTaken = null;
    int steps = 0;
    for (Map.Entry<Long, Slot> entry : slots.entrySet()) {
      long run = entry.getKey();
      Slot slot = entry.getValue();
      steps++;
      if (slot.taken) {
        lastTaken = run;
        steps = 0;
      }
      if (now.isAfter(slot.forgetAt)) {
        plan.release().add(run);
      } else if (!slot.taken) {
        boolean near = lastTaken != null && isNear(lastTaken, run, steps);
        near |= isAboutNow(run, slot, now);
        (thorough || near ? plan.peek() : rest).add(run);
      } else if (held.test(run)) {
        slot.holder = 0;
      } else if (thorough || slot.holder == 0) {
        plan.take().add(run);
      } else {
        latestOfHolder.put(slot.holder, run);
      }
    }
    plan.peek().addAll(latestOfHolder.values());
    plan.peek().addAll(sweep(rest));
    return plan;
  }

  private boolean isAboutNow(long run, Slot slot, Instant now) {
    Instant end = slot.forgetAt.minus(timetable.memory());
    return !timetable.start(run).isAfter(now) && end.plusSeconds(1).isAfter(now);
  }

  private List<Long> sweep(List<Long> rest) {
    int share = Math.max(1, rest.size() / LOOKS_PER_SWEEP);
    List<Long> next = rest.stream().filter(run -> run > sweptUpTo).limit(share).toList();
    sweptUpTo = next.isEmpty() ? Long.MIN_VALUE : next.get(next.size() - 1);
    return next;
  }
}
