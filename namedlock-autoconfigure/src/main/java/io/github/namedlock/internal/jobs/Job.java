package io.github.namedlock.internal.jobs;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.SessionFailure;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One schedule of one locked method: decides for each due run whether this node does it. A run that
 * has to wait, for the server or for the previous run's last moment, waits off the scheduler's
 * thread and is handed back to the scheduler for another try.
 */
final class Job {
  private static final Duration RETRY_LIMIT = Duration.ofMinutes(5);

  /** Nodes with different clocks fire different runs at the same instant, and neither is lost. */
  private static final Duration OVERLAP_GRACE = Duration.ofMillis(500);

  /** What a job needs from its node. */
  interface Host {
    Clock clock();

    /** The session, once it has been open long enough for the markers to be known. */
    @Nullable HelperSession settledSession();

    @Nullable HelperSession session();

    /** The job's markers. Called on the scheduler's thread, with a session. */
    RunMarkers markers();

    /** Has the job's own scheduler run this soon. */
    void resubmit(Runnable attempt);

    /** Calls the method. {@code onEnd} is told once, with null if the outcome is not known. */
    void call(Instant nextDue, Consumer<@Nullable RunOutcome> onEnd);

    void report(Instant due, RunOutcome outcome, boolean called);
  }

  /** A run that is to be tried again, and skipped for {@code reason} once its time is up. */
  private record Waiting(Instant due, Instant firedAt, RunOutcome reason, Instant until) {}

  private final Timetable timetable;
  private final Host host;
  private final AtomicReference<@Nullable Waiting> waiting = new AtomicReference<>();

  Job(Timetable timetable, Host host) {
    this.timetable = timetable;
    this.host = host;
  }

  /** Called on the scheduler's thread when a run is due. */
  void fire(Instant due) {
    skip(waiting.getAndSet(null));
    attempt(due, host.clock().instant());
  }

  private void attempt(Instant due, Instant firedAt) {
    HelperSession session = host.settledSession();
    RunOutcome obstacle = RunOutcome.UNAVAILABLE;
    if (session != null) {
      RunMarkers markers = host.markers();
      try {
        obstacle = markers.claim(session, due);
      } catch (SessionFailure unreachable) {
        // The session has logged it, and the run waits below.
      }
      if (obstacle == null) {
        run(markers, due);
        return;
      }
    }
    Instant until =
        switch (obstacle) {
          case UNAVAILABLE ->
              Collections.min(List.of(timetable.nextDue(due), firedAt.plus(RETRY_LIMIT)));
          case STILL_RUNNING -> timetable.pause().isZero() ? firedAt.plus(OVERLAP_GRACE) : firedAt;
          default -> firedAt;
        };
    Waiting run = new Waiting(due, firedAt, obstacle, until);
    skip(host.clock().instant().isBefore(until) ? waiting.getAndSet(run) : run);
  }

  private void run(RunMarkers markers, Instant due) {
    host.call(
        timetable.nextDue(host.clock().instant()),
        outcome -> {
          markers.finish(host.session());
          if (outcome != null) {
            host.report(due, outcome, true);
          }
        });
  }

  /** Called several times a second, on a thread that must not block. */
  void tick() {
    Waiting run = waiting.get();
    if (run == null) {
      return;
    }
    boolean expired = !host.clock().instant().isBefore(run.until());
    if ((expired || host.settledSession() != null) && waiting.compareAndSet(run, null)) {
      if (expired) {
        skip(run);
      } else {
        host.resubmit(() -> attempt(run.due(), run.firedAt()));
      }
    }
  }

  private void skip(@Nullable Waiting run) {
    if (run != null) {
      host.report(run.due(), run.reason(), false);
    }
  }
}
