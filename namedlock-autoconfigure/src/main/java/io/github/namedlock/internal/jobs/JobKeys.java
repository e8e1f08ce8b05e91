package io.github.namedlock.internal.jobs;

import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.Spelling;
import java.time.Instant;
import java.util.List;

/** The keys by which the tables know a job. They are a fixed format. */
final class JobKeys {
  private static final int BYTES = 16;

  /**
   * A cron shows its zone only in its due times, so the key has the first that follows this one.
   */
  private static final long SAMPLE = Instant.parse("2027-01-15T00:00:00Z").getEpochSecond();

  private JobKeys() {}

  /** For history and pause, which outlast a change of schedule. */
  static String job(Job job, List<String> lockNames, Spelling spelling) {
    return digest(
        spelling.of(job.address(lockNames), job.options().lockOptions().prefixed()).key());
  }

  /** For one schedule, whatever lock names its calls turn out to have. */
  static String schedule(String jobKey, Timetable timetable, String id) {
    return digest(jobKey + "\n" + timetable.key() + "\n" + timetable.next(SAMPLE) + "\n" + id);
  }

  /** For the runs that have the markers of this identity. */
  static String runs(String identity) {
    return digest(identity);
  }

  static String runsByHand(String jobKey, List<String> lockNames) {
    return digest(jobKey + "\nby hand\n" + String.join("\n", lockNames));
  }

  private static String digest(String text) {
    return Names.digest(text, BYTES);
  }
}
