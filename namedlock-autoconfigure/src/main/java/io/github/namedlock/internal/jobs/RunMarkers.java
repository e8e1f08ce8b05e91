package io.github.namedlock.internal.jobs;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.Names;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The helper names by which nodes tell each other of one job's runs, or of one part's.
 *
 * <p>A run's marker says that some node has taken it. Every node remembers the markers it has seen
 * and takes one over when its holder goes, so the record outlives any one node and the server.
 *
 * <p>The monitor guards all state. Commands are submitted under it, so they take effect in the
 * order decided, but answers are awaited outside it.
 */
final class RunMarkers {

  /** Long enough for every other node to look more than once. */
  private static final long LATE_NANOS = SECONDS.toNanos(3);

  /** Over a century, and still safe to add to. A delay of {@code Long.MAX_VALUE} means "once". */
  private static final long LONGEST_PAUSE_NANOS = Long.MAX_VALUE / 2;

  private volatile Timetable timetable;
  private final Clock clock;
  private final LongSupplier nanoTime;
  private final KnownRuns known;
  private final String base;

  /** Held while the job runs, and through its {@code fixedDelay} pause. */
  final String runningName;

  /** Tells the pause from the run. */
  private final String pauseName;

  /** Held for a while after taking a run whose marker other nodes might not come across. */
  private final String lateName;

  // These are by nanoTime, as a wall clock that had stepped would stretch them.
  private long pauseUntil;
  private long lateUntil;
  private @Nullable Long lateElsewhereAt;

  private @Nullable HelperSession lookedOn;
  private CompletableFuture<?> lastLook = CompletableFuture.completedFuture(null);
  private boolean running;
  private boolean retired;

  RunMarkers(String identity, Timetable timetable, Clock clock, LongSupplier nanoTime) {
    this.timetable = timetable;
    this.clock = clock;
    this.nanoTime = nanoTime;
    known = new KnownRuns(timetable);
    base = Names.helper('j', identity) + ":";
    runningName = base + "running";
    pauseName = base + "pause";
    lateName = base + "late";
    pauseUntil = nanoTime.getAsLong();
    lateUntil = pauseUntil;
  }

  /** A cron's zone is no part of its identity, so a job can come back with other due times. */
  synchronized void setTimetable(Timetable other) {
    if (!other.fingerprint().equals(timetable.fingerprint())) {
      timetable = other;
      known.setTimetable(other);
      lookedOn = null;
    }
  }

  private String marker(long run) {
    return base + run;
  }

  /**
   * Tries to take a run. After success, call {@link #finish}.
   *
   * @param takeMarker false to only keep other nodes out, until {@link #markClaimed} follows
   * @return null if this node is to do it, else why not
   * @throws SessionFailure if the server did not answer
   */
  @Nullable RunOutcome claim(HelperSession session, Due due, boolean takeMarker) {
    long run = timetable.runAt(due.time());
    boolean late =
        Duration.between(due.time(), clock.instant()).compareTo(timetable.memory().dividedBy(2))
            > 0;
    boolean unwatched = nanoTime.getAsLong() - due.nanoTime() > timetable.memory().toNanos();
    if (late) {
      session.await(ask(session, true));
    }
    synchronized (this) {
      if (known.isTaken(run)
          || (late && known.isOvertaken(run))
          || (unwatched && lateElsewhereAt != null && lateElsewhereAt - due.nanoTime() > 0)) {
        return RunOutcome.ELSEWHERE;
      }
    }
    return start(session, run, takeMarker);
  }

  /**
   * Keeps other runs out during one that needs no marker: one by hand, or a further attempt. After
   * success, call {@link #finish}.
   *
   * @return null if it may start, else why not. {@code ELSEWHERE} is another node's pause
   * @throws SessionFailure if the server did not answer
   */
  @Nullable RunOutcome claimWithoutMarker(HelperSession session) {
    return start(session, null, false);
  }

  private @Nullable RunOutcome start(
      HelperSession session, @Nullable Long run, boolean takeMarker) {
    // A node that comes too late leaves the flag alone. To grant a name, MariaDB goes through all
    // that the session holds.
    LockCommand flag =
        run == null
            ? LockCommand.take(runningName)
            : LockCommand.takeIfFree(runningName, marker(run));
    LockCommand pause = LockCommand.peek(pauseName);
    LockCommand marker =
        run == null
            ? null
            : takeMarker
                ? LockCommand.takeIfHolding(marker(run), runningName)
                : LockCommand.peek(marker(run));
    CompletableFuture<Void> asked;
    synchronized (this) {
      if (running) {
        return RunOutcome.STILL_RUNNING;
      }
      running = true;
      asked =
          session.submit(
              Stream.of(flag, pauses() ? pause : null, marker).filter(Objects::nonNull).toList());
    }
    boolean started = false;
    boolean ours = true;
    try {
      session.await(asked);
      ours = flag.granted() || flag.answer() == session.id();
      if (run != null && marker != null && ((ours && takeMarker) || marker.answer() != 0)) {
        started = noteClaim(session, run, marker);
        return started ? null : RunOutcome.ELSEWHERE;
      }
      started = ours;
      return started ? null : pause.answer() == 0 ? RunOutcome.STILL_RUNNING : RunOutcome.ELSEWHERE;
    } finally {
      if (!started) {
        finish(ours ? session : null, false);
      }
    }
  }

  private boolean noteClaim(HelperSession session, long run, LockCommand marker) {
    synchronized (this) {
      if (!marker.granted()) {
        known.seen(run, marker.answer());
        return false;
      }
      noteTaken(run);
      submitAny(session, flagsToChange(session));
    }
    session.flush(false);
    return true;
  }

  private void noteTaken(long run) {
    long now = nanoTime.getAsLong();
    pauseUntil = now;
    if (!known.isExpected(run, clock.instant())) {
      lateUntil = now + LATE_NANOS;
    }
    known.takenHere(run, clock.instant());
  }

  /** Completes a claim that did not take the marker. */
  void markClaimed(@Nullable HelperSession session, Due due) {
    synchronized (this) {
      noteTaken(timetable.runAt(due.time()));
      if (session != null) {
        submitAny(session, flagsToChange(session));
      }
    }
    mark(session, due);
  }

  /** Whether this node knows of a run's marker. */
  synchronized boolean isKnownTaken(Due due) {
    return known.isTaken(timetable.runAt(due.time()));
  }

  /** Takes a run's marker and no more: now, or with the next session. */
  void mark(@Nullable HelperSession session, Due due) {
    long run = timetable.runAt(due.time());
    synchronized (this) {
      known.takenHere(run, clock.instant());
      if (session == null) {
        return;
      }
      session.submit(List.of(LockCommand.take(marker(run))));
    }
    session.flush(true);
  }

  /**
   * Whether any node has taken a run's marker.
   *
   * @throws SessionFailure if the server did not answer
   */
  boolean isMarked(HelperSession session, Due due) {
    long run = timetable.runAt(due.time());
    LockCommand peek = LockCommand.peek(marker(run));
    session.call(List.of(peek));
    synchronized (this) {
      return peek.answer() != 0 || known.isTaken(run);
    }
  }

  /**
   * Ends a claim. Never blocks.
   *
   * @param session null if there is nothing to tell the server
   * @param pause whether a {@code fixedDelay} pause is to follow
   */
  void finish(@Nullable HelperSession session, boolean pause) {
    synchronized (this) {
      running = false;
      if (pause) {
        pauseUntil =
            nanoTime.getAsLong()
                + Math.min(NANOSECONDS.convert(timetable.pause()), LONGEST_PAUSE_NANOS);
      }
      if (session == null) {
        return;
      }
      // Stated outright: a command that is still in the queue would make holds() a poor guide.
      boolean pausing = isPausing();
      LockCommand flag = setFlag(runningName, pausing);
      session.submit(pauses() ? List.of(setFlag(pauseName, pausing), flag) : List.of(flag));
    }
    session.flush(false);
  }

  private boolean pauses() {
    return !timetable.pause().isZero();
  }

  private boolean isPausing() {
    return pauseUntil - nanoTime.getAsLong() > 0;
  }

  private static LockCommand setFlag(String name, boolean wanted) {
    return wanted ? LockCommand.take(name) : LockCommand.release(name);
  }

  private List<LockCommand> flagsToChange(HelperSession session) {
    List<LockCommand> commands = new ArrayList<>();
    BiConsumer<String, Boolean> change =
        (name, wanted) -> {
          if (session.holds(name) != wanted) {
            commands.add(setFlag(name, wanted));
          }
        };
    boolean pausing = isPausing();
    change.accept(pauseName, pausing);
    change.accept(runningName, running || pausing);
    change.accept(lateName, lateUntil - nanoTime.getAsLong() > 0);
    return commands;
  }

  private static void submitAny(HelperSession session, List<LockCommand> commands) {
    if (!commands.isEmpty()) {
      session.submit(commands);
    }
  }

  /** Queues a heartbeat's work: learn of new markers, take orphans over, and drop old ones. */
  synchronized void look(HelperSession session) {
    if (lastLook.isDone() || session != lookedOn) {
      boolean thorough = session != lookedOn || lastLook.isCompletedExceptionally();
      lookedOn = session;
      lastLook = ask(session, thorough);
    }
  }

  private synchronized CompletableFuture<Void> ask(HelperSession session, boolean thorough) {
    Instant now = clock.instant();
    if (!retired) {
      known.watch(now);
    }
    KnownRuns.Plan plan = known.plan(now, run -> session.holds(marker(run)), thorough);
    Map<Long, LockCommand> questions = new HashMap<>();
    plan.take().forEach(run -> questions.put(run, LockCommand.take(marker(run))));
    plan.peek().forEach(run -> questions.put(run, LockCommand.peek(marker(run))));
    LockCommand late = LockCommand.peek(lateName);
    List<LockCommand> commands = flagsToChange(session);
    plan.release().forEach(run -> commands.add(LockCommand.release(marker(run))));
    commands.addAll(questions.values());
    commands.add(late);
    return session
        .submit(commands)
        .thenRun(
            () -> {
              if (note(session.id(), questions, late) && !thorough) {
                ask(session, true);
                session.flush(false);
              }
            });
  }

  /** Returns whether the answers call for a thorough look. */
  private synchronized boolean note(long self, Map<Long, LockCommand> questions, LockCommand late) {
    boolean more = late.answer() != 0 && late.answer() != self;
    if (more) {
      lateElsewhereAt = nanoTime.getAsLong();
    }
    for (Map.Entry<Long, LockCommand> question : questions.entrySet()) {
      long holder = question.getValue().answer();
      if (holder != self && !question.getValue().granted()) {
        more |= known.seen(question.getKey(), holder);
      }
    }
    return more;
  }

  /** Once retired, it takes no interest in new runs, and keeps the markers it has. */
  synchronized void setRetired(boolean retired) {
    this.retired = retired;
  }

  synchronized boolean isRunning() {
    return running;
  }

  synchronized boolean isSpent() {
    return retired && !running && known.isEmpty();
  }
}
