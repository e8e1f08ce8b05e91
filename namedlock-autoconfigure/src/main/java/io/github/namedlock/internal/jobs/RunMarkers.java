package io.github.namedlock.internal.jobs;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.Names;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one node knows about one job's runs, and the helper names that tell the others.
 *
 * <p>A run's marker says that some node has taken it. Every node remembers the markers it has seen
 * and takes one over when its holder goes, so the record outlives any one node and the server.
 *
 * <p>The monitor guards all state. Commands are submitted under it, so they take effect in the
 * order decided, but answers are awaited outside it.
 */
final class RunMarkers {
  private static final class Slot {
    Instant forgetAt;
    boolean taken;

    Slot(Instant forgetAt) {
      this.forgetAt = forgetAt;
    }
  }

  private final Timetable timetable;
  private final Clock clock;
  private final String base;

  /** Held while the job runs, and through its {@code fixedDelay} pause. */
  private final String runningName;

  /** Tells the pause from the run. */
  private final String pauseName;

  /** Held for a while after a late run, whose marker lies outside what other nodes watch. */
  private final String lateName;

  private final NavigableMap<Long, Slot> slots = new TreeMap<>();
  private long watchedUpTo = Long.MIN_VALUE;
  private Instant watchedUntil = Instant.MIN;
  private long latestElsewhere = Long.MIN_VALUE;
  private Instant lateElsewhereAt = Instant.MIN;
  private Instant lateUntil = Instant.MIN;
  private Instant pauseUntil = Instant.MIN;
  private boolean running;
  private boolean retired;

  RunMarkers(String identity, Timetable timetable, Clock clock) {
    this.timetable = timetable;
    this.clock = clock;
    base = Names.helper('j', identity) + ":";
    runningName = base + "running";
    pauseName = base + "pause";
    lateName = base + "late";
  }

  String marker(long run) {
    return base + run;
  }

  /**
   * Tries to take a run. After success, call {@link #finish}.
   *
   * @return null if this node is to do it, else why not
   * @throws SessionFailure if the server did not answer
   */
  @Nullable RunOutcome claim(HelperSession session, Instant due) {
    long run = timetable.runAt(due);
    Duration lateness = Duration.between(due, clock.instant());
    boolean late = lateness.compareTo(timetable.memory().dividedBy(2)) > 0;
    boolean unwatched = lateness.compareTo(timetable.memory()) > 0;
    if (late) {
      session.await(look(session));
    }
    LockCommand running = LockCommand.take(runningName);
    LockCommand pause = LockCommand.peek(pauseName);
    LockCommand marker = LockCommand.peek(marker(run));
    CompletableFuture<Void> asked;
    synchronized (this) {
      if (slot(run).taken
          || (late && run <= latestElsewhere)
          || (unwatched && lateElsewhereAt.isAfter(due))) {
        return RunOutcome.ELSEWHERE;
      }
      if (this.running) {
        return RunOutcome.STILL_RUNNING;
      }
      this.running = true;
      asked = session.submit(List.of(running, pause, marker));
    }
    boolean claimed = false;
    try {
      session.await(asked);
      if (marker.answer() == 0 && !running.granted() && running.answer() != session.id()) {
        return pause.answer() == 0 ? RunOutcome.STILL_RUNNING : RunOutcome.ELSEWHERE;
      }
      claimed = marker.answer() == 0 && takeMarker(session, run, unwatched);
      synchronized (this) {
        remember(run, !claimed);
      }
      return claimed ? null : RunOutcome.ELSEWHERE;
    } finally {
      if (!claimed) {
        stop(session, false);
      }
    }
  }

  private boolean takeMarker(HelperSession session, long run, boolean unwatched) {
    LockCommand marker = LockCommand.take(marker(run));
    CompletableFuture<Void> asked;
    synchronized (this) {
      pauseUntil = Instant.MIN;
      if (unwatched) {
        lateUntil = clock.instant().plusSeconds(3);
      }
      List<LockCommand> commands = new ArrayList<>(List.of(marker));
      syncFlags(commands);
      asked = session.submit(commands);
    }
    session.await(asked);
    return marker.granted();
  }

  /** The claimed run has ended. Never blocks. */
  void finish(@Nullable HelperSession session) {
    stop(session, true);
  }

  private void stop(@Nullable HelperSession session, boolean ran) {
    synchronized (this) {
      running = false;
      if (ran) {
        pauseUntil = clock.instant().plus(timetable.pause());
      }
      if (session == null) {
        return;
      }
      List<LockCommand> commands = new ArrayList<>();
      syncFlags(commands);
      session.submit(commands);
    }
    session.flush(false);
  }

  private void syncFlags(List<LockCommand> commands) {
    Instant now = clock.instant();
    boolean pausing = now.isBefore(pauseUntil);
    // Each is stated outright: one still in the queue would make holds() a poor guide.
    commands.add(pausing ? LockCommand.take(pauseName) : LockCommand.release(pauseName));
    commands.add(
        running || pausing ? LockCommand.take(runningName) : LockCommand.release(runningName));
    commands.add(
        now.isBefore(lateUntil) ? LockCommand.take(lateName) : LockCommand.release(lateName));
  }

  /** Queues a heartbeat's work: watch the markers near now, take orphans over, drop old ones. */
  synchronized CompletableFuture<Void> look(HelperSession session) {
    Instant now = clock.instant();
    watch(now);
    List<LockCommand> commands = new ArrayList<>();
    Map<Long, LockCommand> peeks = new HashMap<>();
    for (Iterator<Map.Entry<Long, Slot>> all = slots.entrySet().iterator(); all.hasNext(); ) {
      Map.Entry<Long, Slot> slot = all.next();
      long run = slot.getKey();
      String marker = marker(run);
      if (now.isAfter(slot.getValue().forgetAt)) {
        if (session.holds(marker)) {
          commands.add(LockCommand.release(marker));
        } else {
          all.remove();
        }
      } else if (!session.holds(marker)) {
        LockCommand command =
            slot.getValue().taken ? LockCommand.take(marker) : LockCommand.peek(marker);
        commands.add(command);
        if (!slot.getValue().taken) {
          peeks.put(run, command);
        }
      }
    }
    if (running
        || now.isBefore(pauseUntil)
        || Stream.of(runningName, pauseName, lateName).anyMatch(session::holds)) {
      syncFlags(commands);
    }
    LockCommand late = LockCommand.peek(lateName);
    commands.add(late);
    return session.submit(commands).thenRun(() -> note(session.id(), peeks, late));
  }

  private synchronized void note(long self, Map<Long, LockCommand> peeks, LockCommand late) {
    peeks.forEach(
        (run, peek) -> {
          if (peek.answer() != 0 && !slot(run).taken) {
            remember(run, peek.answer() != self);
          }
        });
    if (late.answer() != 0 && late.answer() != self) {
      lateElsewhereAt = clock.instant();
    }
  }

  /** Adds slots up to the first run that is due beyond the memory ahead. */
  private void watch(Instant now) {
    Instant from = now.minus(timetable.memory());
    if (!retired && watchedUntil.isBefore(from)) {
      watchRun(timetable.runAt(from));
    }
    while (!retired
        && !watchedUntil.isAfter(now.plus(timetable.memory()))
        && watchedUpTo != Timetable.NEVER) {
      watchRun(timetable.next(watchedUpTo));
    }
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

  private void remember(long run, boolean elsewhere) {
    Slot slot = slot(run);
    slot.taken = true;
    Instant atLeast = clock.instant().plus(timetable.memory());
    if (!elsewhere && atLeast.isAfter(slot.forgetAt)) {
      slot.forgetAt = atLeast;
    }
    if (elsewhere) {
      latestElsewhere = Math.max(latestElsewhere, run);
    }
  }

  /** Once retired, it takes no interest in new runs, and keeps the markers it has. */
  synchronized void setRetired(boolean retired) {
    this.retired = retired;
  }

  synchronized boolean isSpent() {
    return retired && !running && slots.isEmpty();
  }
}
