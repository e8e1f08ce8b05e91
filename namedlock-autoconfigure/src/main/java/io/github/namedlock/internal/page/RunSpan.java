package io.github.namedlock.internal.page;

import io.github.namedlock.internal.jobs.Timetable;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;

/**
 * The due times that the parts of one run can have. Nodes fire a periodic job at different times,
 * and all that they start within one period is one run.
 *
 * @param until the first time that is no longer in it
 */
record RunSpan(Instant from, Instant until) {

  /**
   * A period may be endless, as for a job that is to run once, but the server's calendar is not.
   */
  private static final Duration LONGEST = ChronoUnit.MILLENNIA.getDuration();

  /** For a run whose parts all have this due time. */
  static RunSpan at(Instant due) {
    return new RunSpan(due, due.plus(1, ChronoUnit.MICROS));
  }

  static RunSpan inPeriod(Instant due, Timetable.Periodic timetable) {
    Instant from = timetable.start(timetable.runAt(due));
    return new RunSpan(from, from.plus(Collections.min(List.of(timetable.period(), LONGEST))));
  }
}
