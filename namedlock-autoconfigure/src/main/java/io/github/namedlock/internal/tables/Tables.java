package io.github.namedlock.internal.tables;

import io.github.namedlock.RunRecord;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The rows that nodes share, on the server or in memory. Any thread may call it. A method may
 * block, and throws {@link SessionFailure} if it gets no answer, after which it may still have
 * taken effect.
 */
public interface Tables {

  /** One cron schedule of a job, and when a node first had it. */
  record Registration(String scheduleKey, String job, Instant at) {}

  /** What {@link #pausedUntil} gives for a job that is paused now. */
  Instant STILL_PAUSED = Instant.MAX;

  /** Checks that the tables can be used, and creates them if the settings say so. */
  void check();

  /** Greater than any that it has returned before, on any node. */
  long nextToken();

  /** Whether a new row is worth inserting. */
  enum InsertCheck {
    /** Its job is paused, so it is not to be inserted. */
    PAUSED,
    THERE,
    MISSING
  }

  /** Looks before an insert, which costs more and is in vain on all nodes but one. */
  InsertCheck checkBeforeInsert(RunRow row);

  /** Adds those that are not there yet, and returns whether it added any. */
  boolean insert(List<RunRow> rows);

  /** The row as it is now, or null if there is none. */
  @Nullable RunRow find(RunRow.Key key);

  /**
   * Replaces a row if it still has the state and attempt of {@code old}, and says whether it did.
   */
  boolean replace(RunRow old, RunRow next);

  /** The same, and only if its job is not paused. */
  boolean replaceUnlessPaused(RunRow old, RunRow next);

  /** Replaces a row in any state, if it still has the same attempt, and says whether it did. */
  boolean replaceSameAttempt(RunRow next);

  /**
   * The same as part of a transaction on the tables' server, and if asked only unless it is done.
   */
  boolean replaceSameAttempt(RunRow next, Connection transaction, boolean unlessDone);

  /**
   * Changes consecutive parts of one run at once and all alike, as far as they still wait for their
   * first attempt.
   */
  void replaceUnstarted(List<RunRow> next);

  /** Deletes such parts at once. */
  void deleteUnstarted(List<RunRow> parts);

  /** The rows of all jobs that are waiting or running. Their exceptions may be left out. */
  List<RunRow> unfinished();

  /**
   * Those of the rows for which a later run has started or done the same part, or one of another
   * split.
   */
  List<RunRow> superseded(List<RunRow> rows);

  /** The latest first. */
  List<RunRecord> history(String jobKey, int limit);

  /**
   * The start of many jobs' histories at once, in no order. Exceptions may be left out.
   *
   * @param limits the most rows for each job key
   */
  List<RunRow> latest(Map<String, Integer> limits);

  /** A job's rows that were due from one time until before another. Exceptions may be left out. */
  List<RunRow> dueBetween(String jobKey, Instant from, Instant until);

  /**
   * Deletes finished rows that were due longer ago than this, except those of each job's latest
   * run.
   */
  void deleteOlderThan(Duration age, BooleanSupplier goOn);

  void pause(String jobKey, String job);

  /** The keys of the jobs that are paused now. */
  Set<String> pausedJobs();

  /** Does nothing unless the job is paused. */
  void resume(String jobKey, Instant now);

  /**
   * When the job's latest pause ended: {@link #STILL_PAUSED}, or {@link Instant#MIN} if it had
   * none.
   */
  Instant pausedUntil(String jobKey);

  default boolean isPaused(String jobKey) {
    return pausedUntil(jobKey).equals(STILL_PAUSED);
  }

  /** Adds those that are not there yet. */
  void register(List<Registration> schedules);

  /** {@link Instant#MAX} if it is not registered. */
  Instant registeredAt(String scheduleKey);

  /** Closes the connections that are idle. The next call opens one again. */
  void disconnect();
}
