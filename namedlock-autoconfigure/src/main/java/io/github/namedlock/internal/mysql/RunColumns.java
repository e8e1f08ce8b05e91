package io.github.namedlock.internal.mysql;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.internal.tables.RunRow;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a {@link RunRow} into the columns of {@code namedlock_run}, and back. Times and texts
 * travel as plain ASCII, so that no time zone or character set of a driver or server alters them.
 */
final class RunColumns {

  /** Those that are written once. */
  private static final String FIXED =
      "run_key,run_number,part,parts,job_key,schedule_key,job,due,by_hand,running_name";

  private static final List<String> CHANGING =
      List.of(
          "state",
          "attempt",
          "not_before",
          "node",
          "started",
          "ended",
          "outcome",
          "failure",
          "lost_on");

  /** In the order of {@link #values}. */
  static final String INSERTED = FIXED + "," + String.join(",", CHANGING);

  /** In the order of {@link #read}. */
  static final String SELECTED =
      "run_key,run_number,part,job_key,schedule_key,HEX(running_name),TIMESTAMPDIFF(MICROSECOND,UTC_TIMESTAMP(6),not_before),"
          + "HEX(job),CONCAT(due),parts,by_hand,state,attempt,HEX(node),CONCAT(started),CONCAT(ended),outcome,HEX(failure),HEX(lost_on)";

  static final String SELECTED_WITHOUT_EXCEPTION = SELECTED.replace("HEX(failure)", "NULL");

  private static final DateTimeFormatter UTC =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  private RunColumns() {}

  static String values(RunRow row) {
    RunRecord record = row.record();
    return "("
        + String.join(
            ",",
            text(row.key().runKey()),
            Long.toString(row.key().number()),
            Integer.toString(row.key().part()),
            Integer.toString(record.partitions()),
            text(row.jobKey()),
            text(row.scheduleKey()),
            text(record.job()),
            time(record.due()),
            record.manual() ? "1" : "0",
            text(row.runningName()),
            String.join(",", changing(row)))
        + ")";
  }

  static String assignments(RunRow row) {
    List<String> values = changing(row);
    return IntStream.range(0, values.size())
        .mapToObj(i -> CHANGING.get(i) + "=" + values.get(i))
        .collect(Collectors.joining(","));
  }

  /** The delay goes by the server's clock, which all nodes share. */
  private static List<String> changing(RunRow row) {
    RunRecord record = row.record();
    return List.of(
        text(record.state().name()),
        Integer.toString(record.attempt()),
        "UTC_TIMESTAMP(6)+INTERVAL " + MICROSECONDS.convert(row.delay()) + " MICROSECOND",
        text(record.node()),
        time(record.started()),
        time(record.ended()),
        text(record.outcome() == null ? null : record.outcome().name()),
        text(record.exception()),
        text(record.lostOn()));
  }

  static String isOfRun(RunRow.Key key) {
    return "run_key=" + text(key.runKey()) + " AND run_number=" + key.number();
  }

  static String hasKey(RunRow.Key key) {
    return isOfRun(key) + " AND part=" + key.part();
  }

  static RunRow.Key readKey(ResultSet row) throws SQLException {
    return new RunRow.Key(row.getString(1), row.getLong(2), row.getInt(3));
  }

  static RunRow read(ResultSet row) throws SQLException {
    String outcome = row.getString(17);
    return new RunRow(
        readKey(row),
        row.getString(4),
        row.getString(5),
        Sql.fromHex(row.getString(6)),
        Duration.of(row.getLong(7), ChronoUnit.MICROS),
        new RunRecord(
            Objects.toString(readText(row.getString(8)), ""),
            requireNonNull(readTime(row.getString(9))),
            row.getInt(3),
            row.getInt(10),
            row.getInt(11) != 0,
            RunRecord.State.valueOf(row.getString(12)),
            row.getInt(13),
            readText(row.getString(14)),
            readTime(row.getString(15)),
            readTime(row.getString(16)),
            outcome == null ? null : RunOutcome.valueOf(outcome),
            readText(row.getString(18)),
            readText(row.getString(19))));
  }

  static String text(@Nullable String text) {
    return text == null ? "NULL" : Sql.literal(text);
  }

  static String time(@Nullable Instant time) {
    return time == null ? "NULL" : "'" + UTC.format(time) + "'";
  }

  private static @Nullable String readText(@Nullable String hex) {
    return hex == null ? null : Sql.fromHex(hex);
  }

  /** Reads a time that was selected as {@code CONCAT(…)}. */
  static @Nullable Instant readTime(@Nullable String text) {
    return text == null ? null : UTC.parse(text, Instant::from);
  }
}
