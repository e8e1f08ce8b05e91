package io.github.namedlock.internal.tables;

import io.github.namedlock.JobOptions;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.internal.server.Names;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One run of a job, or one part of it, as the tables have it. The methods give the row that follows
 * each event, for the caller to write on condition that it has not changed meanwhile.
 *
 * @param runningName a name on the server that is held for as long as a node is at work on the run
 * @param delay how long from now a waiting run is left alone by nodes that would take it up. It is
 *     negative once that time has passed
 */
public record RunRow(
    Key key,
    String jobKey,
    String scheduleKey,
    String runningName,
    Duration delay,
    RunRecord record) {

  /** Even in characters of four bytes, this much fits a {@code TEXT} column. */
  private static final int LONGEST_TEXT = 16_000;

  private static final Duration LONGEST_BACKOFF = Duration.ofDays(365);

  /**
   * Tells a row from all others.
   *
   * @param runKey the same for all runs that a later one of them supersedes
   * @param number rises from run to run
   */
  public record Key(String runKey, long number, int part) {}

  /** A text, cut to what the tables can hold. */
  public static String cut(String text) {
    return text.length() <= LONGEST_TEXT ? text : text.substring(0, LONGEST_TEXT - 3) + "...";
  }

  /** The tables keep microseconds. */
  public static Instant inMicroseconds(Instant time) {
    return time.truncatedTo(ChronoUnit.MICROS);
  }

  /** The record of a run that is yet to have its first attempt. */
  public static RunRecord unstarted(String job, Instant due, int part, int parts, boolean manual) {
    return new RunRecord(
        job, due, part, parts, manual, State.WAITING, 0, null, null, null, null, null, null);
  }

  public State state() {
    return record.state();
  }

  public int attempt() {
    return record.attempt();
  }

  public boolean isUnfinished() {
    return state() == State.WAITING || state() == State.RUNNING;
  }

  /** Whether any node may start it now. */
  public boolean isReady() {
    return state() == State.WAITING && delay.compareTo(Duration.ZERO) <= 0;
  }

  /** Whether it has been left for longer than this since it could have been taken up. */
  public boolean isOverdueBy(Duration time) {
    return delay.plus(time).isNegative();
  }

  RunRow withRunningName(String name) {
    return new RunRow(key, jobKey, scheduleKey, name, delay, record);
  }

  RunRow withDelay(Duration other) {
    return new RunRow(key, jobKey, scheduleKey, runningName, other, record);
  }

  /** The next attempt starts. */
  RunRow started(String node, Instant now) {
    return with(State.RUNNING, attempt() + 1, cut(node), inMicroseconds(now), null, null, null);
  }

  /** An attempt has ended, or the run was skipped, and the caller knows which state follows. */
  public RunRow ended(State state, RunOutcome outcome, @Nullable Throwable exception, Instant now) {
    return with(
        state,
        attempt(),
        record.node(),
        record.started(),
        inMicroseconds(now),
        outcome,
        exception == null ? null : describe(exception));
  }

  /** An attempt has failed or could not start, so the run waits for the next if it has one left. */
  public RunRow failed(
      JobOptions options, RunOutcome outcome, @Nullable Throwable exception, Instant now) {
    // With one attempt, a run that could not start is skipped, as it is without tables.
    boolean again = options.attempts() > Math.max(1, attempt());
    return ended(again ? State.WAITING : State.GIVEN_UP, outcome, exception, now)
        .withDelay(again ? backoff(options) : Duration.ZERO);
  }

  private Duration backoff(JobOptions options) {
    Duration backoff = options.backoff();
    for (int i = 1;
        i < attempt() && !backoff.isZero() && backoff.compareTo(LONGEST_BACKOFF) < 0;
        i++) {
      backoff = backoff.multipliedBy(2);
    }
    return Collections.min(List.of(backoff, LONGEST_BACKOFF));
  }

  /**
   * It is put into a last state without a further attempt, and keeps what the latest one left. One
   * that was running has lost its node.
   */
  public RunRow closed(State state, Instant now) {
    return state() == State.RUNNING
        ? ended(state, RunOutcome.LOST, null, now)
        : with(
            state,
            attempt(),
            record.node(),
            record.started(),
            record.ended(),
            record.outcome(),
            record.exception());
  }

  private RunRow with(
      State state,
      int attempt,
      @Nullable String node,
      @Nullable Instant started,
      @Nullable Instant ended,
      @Nullable RunOutcome outcome,
      @Nullable String exception) {
    return new RunRow(
        key,
        jobKey,
        scheduleKey,
        runningName,
        Duration.ZERO,
        new RunRecord(
            record.job(),
            record.due(),
            record.partition(),
            record.partitions(),
            record.manual(),
            state,
            attempt,
            node,
            started,
            ended,
            outcome,
            exception,
            outcome == RunOutcome.LOST ? node : record.lostOn()));
  }

  @Override
  public String toString() {
    return (record.partitions() == 1 ? "" : "part " + key.part() + " of ")
        + "the run of "
        + Names.quote(record.job())
        + " due at "
        + record.due();
  }

  private static String describe(Throwable exception) {
    StringWriter text = new StringWriter();
    exception.printStackTrace(new PrintWriter(text));
    return cut(text.toString());
  }
}
