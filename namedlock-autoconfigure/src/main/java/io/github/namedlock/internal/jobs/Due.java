package io.github.namedlock.internal.jobs;

import io.github.namedlock.internal.tables.RunRow;
import java.time.Instant;

/**
 * When a run was due.
 *
 * @param time by the scheduler's clock, which numbers the run
 * @param nanoTime by {@link JobNode#nanoTime}, which shows how late it is even if that clock has
 *     stepped
 */
record Due(Instant time, long nanoTime) {

  /** A further attempt, which reads the time from the tables, must see the same as the first. */
  Due {
    time = RunRow.inMicroseconds(time);
  }
}
