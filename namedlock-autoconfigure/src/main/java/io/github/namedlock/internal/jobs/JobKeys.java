package io.github.namedlock.internal.jobs;

import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.Spelling;
import java.util.List;

/** The keys by which the tables know a job. They are a fixed format. */
final class JobKeys {
  private static final int BYTES = 16;

  private JobKeys() {}

  /**
   * For history and pause, which outlast a change of schedule. The lock names are a schedule's
   * where there is one, because the caller's thread may have a tenant that gives other names.
   */
  static String job(Job job, List<Schedule> schedules, Spelling spelling) {
    List<String> lockNames = schedules.isEmpty() ? job.lockNames() : schedules.get(0).lockNames();
    return digest(
        spelling.of(job.address(lockNames), job.options().lockOptions().prefixed()).key());
  }

  /** For one schedule in one time zone, whatever lock names its calls turn out to have. */
  static String schedule(String identity, Timetable timetable) {
    return digest(identity + "\n" + timetable.sampleRuns());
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
