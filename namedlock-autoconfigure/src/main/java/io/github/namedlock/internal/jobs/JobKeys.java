package io.github.namedlock.internal.jobs;

import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.Spelling;
import java.util.List;

/**
 * The keys by which the tables know a job. They are a fixed format.
 *
 * <ul>
 *   <li>The job key changes with the id, or without one with the lock names.
 *   <li>The schedule key changes with the id, the lock names, the schedule and its time zone.
 *   <li>The run key changes with the id, the schedule, and the lock names that the call itself has,
 *       such as a tenant's. It is of the same identity as the run's markers.
 * </ul>
 */
final class JobKeys {
  private static final int BYTES = 16;

  private JobKeys() {}

  /** For history and pause, which outlast a change of schedule. */
  static String job(Job job, List<Schedule> schedules, Spelling spelling) {
    return digest(
        spelling.of(address(job, schedules), job.options().lockOptions().prefixed()).key());
  }

  /** The same on every thread if the job has a schedule, whatever tenant that thread has. */
  static String address(Job job, List<Schedule> schedules) {
    return job.address(schedules.isEmpty() ? job.lockNames() : schedules.get(0).lockNames());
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
