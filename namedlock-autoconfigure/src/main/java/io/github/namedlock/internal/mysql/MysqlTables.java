package io.github.namedlock.internal.mysql;

import static io.github.namedlock.internal.mysql.RunColumns.text;
import static io.github.namedlock.internal.mysql.RunColumns.time;

import io.github.namedlock.RunRecord;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.tables.RunRow;
import io.github.namedlock.internal.tables.Tables;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The statements on the tables. Each stands alone in auto-commit, so a node that freezes keeps no
 * row locked. Each reaches its rows by an index and constants, so none slows down as history grows.
 */
public final class MysqlTables implements Tables {
  private static final int BATCH = 100;
  private static final String UNFINISHED = "('WAITING','RUNNING')";
  private static final String WITHOUT_EXCEPTION =
      "SELECT " + RunColumns.SELECTED_WITHOUT_EXCEPTION + " FROM namedlock_run ";

  private final TableFormat format;
  private final TableConnections connections;

  /** Updates of the one counter row follow each other, and each waits for the disk. */
  private final SharedStatement<String, Long> tokens;

  /** Every node asks this for every run. It is a plain read, so no job's row lock holds it up. */
  private final SharedStatement<RunRow, InsertCheck> insertChecks;

  /** With {@code create}, missing tables are made on first use. */
  public MysqlTables(
      MysqlConnector connector, LockClient client, LibraryThreads threads, boolean create) {
    format = new TableFormat(create);
    connections = new TableConnections(connector, client, threads, format);
    tokens = new SharedStatement<>(callers -> drawTokens(callers.size()), threads);
    insertChecks = new SharedStatement<>(this::checkBeforeInserts, threads);
  }

  @Override
  public void check() {
    connections.run(statement -> true);
  }

  @Override
  public long nextToken() {
    return tokens.ask("token");
  }

  private List<Long> drawTokens(int count) {
    long last =
        connections.run(
            statement -> {
              statement.executeUpdate(
                  "UPDATE namedlock_token SET last_token=LAST_INSERT_ID(last_token+"
                      + count
                      + ") WHERE id=1",
                  Statement.RETURN_GENERATED_KEYS);
              try (ResultSet value = statement.getGeneratedKeys()) {
                if (!value.next()) {
                  throw new SQLException("namedlock_token has lost its row");
                }
                return value.getLong(1);
              }
            });
    return LongStream.rangeClosed(last - count + 1, last).boxed().toList();
  }

  @Override
  public InsertCheck checkBeforeInsert(RunRow row) {
    return insertChecks.ask(row);
  }

  private List<InsertCheck> checkBeforeInserts(List<RunRow> rows) {
    return digits(
            rows,
            row ->
                "IF("
                    + paused(row.jobKey())
                    + ",2,EXISTS(SELECT 1 FROM namedlock_run WHERE "
                    + RunColumns.hasKey(row.key())
                    + "))")
        .chars()
        .mapToObj(
            digit ->
                digit == '2'
                    ? InsertCheck.PAUSED
                    : digit == '1' ? InsertCheck.THERE : InsertCheck.MISSING)
        .toList();
  }

  private static String paused(String jobKey) {
    return "EXISTS(SELECT 1 FROM namedlock_pause WHERE job_key="
        + text(jobKey)
        + " AND resumed IS NULL)";
  }

  /** The values, in order, of an expression for each item that gives one digit. */
  private <T> String digits(List<T> items, Function<T, String> expression) {
    StringBuilder digits = new StringBuilder();
    for (List<T> batch : batches(items)) {
      String sql = "SELECT CONCAT(" + join(batch, expression, ",") + ")";
      digits.append(select(sql, row -> row.getString(1)).get(0));
    }
    return digits.toString();
  }

  @Override
  public boolean insert(List<RunRow> rows) {
    return insertMissing("namedlock_run(" + RunColumns.INSERTED + ")", rows, RunColumns::values);
  }

  /** Drivers log the error for a duplicate, which here is the usual case. */
  private <T> boolean insertMissing(String table, List<T> rows, Function<T, String> values) {
    boolean any = false;
    for (List<T> batch : batches(rows)) {
      any |= update("INSERT IGNORE INTO " + table + " VALUES " + join(batch, values, ","));
    }
    return any;
  }

  @Override
  public @Nullable RunRow find(RunRow.Key key) {
    return selectRuns("WHERE " + RunColumns.hasKey(key)).stream().findAny().orElse(null);
  }

  @Override
  public boolean replace(RunRow old, RunRow next) {
    return update(replacement(old, next));
  }

  @Override
  public boolean replaceUnlessPaused(RunRow old, RunRow next) {
    return update(replacement(old, next) + " AND NOT " + paused(old.jobKey()));
  }

  private static String replacement(RunRow old, RunRow next) {
    return "UPDATE namedlock_run SET "
        + RunColumns.assignments(next)
        + whereSameAttempt(old)
        + " AND state="
        + text(old.state().name());
  }

  @Override
  public boolean replaceSameAttempt(RunRow next) {
    return update("UPDATE namedlock_run" + setIfSameAttempt(next));
  }

  /** The transaction's connection may be in another database. */
  @Override
  public boolean replaceSameAttempt(RunRow next, Connection transaction, boolean unlessDone) {
    try (Statement statement = Sql.statement(transaction)) {
      return statement.executeUpdate(
              "UPDATE "
                  + format.database()
                  + ".namedlock_run"
                  + setIfSameAttempt(next)
                  + (unlessDone ? " AND state<>'DONE'" : ""))
          > 0;
    } catch (SQLException e) {
      throw format.failure(e);
    }
  }

  private static String setIfSameAttempt(RunRow row) {
    return " SET " + RunColumns.assignments(row) + whereSameAttempt(row);
  }

  private static String whereSameAttempt(RunRow row) {
    return " WHERE " + RunColumns.hasKey(row.key()) + " AND attempt=" + row.attempt();
  }

  @Override
  public void replaceUnstarted(List<RunRow> next) {
    update(
        "UPDATE namedlock_run SET " + RunColumns.assignments(next.get(0)) + whereUnstarted(next));
  }

  @Override
  public void deleteUnstarted(List<RunRow> parts) {
    update("DELETE FROM namedlock_run" + whereUnstarted(parts));
  }

  private static String whereUnstarted(List<RunRow> parts) {
    RunRow.Key first = parts.get(0).key();
    return " WHERE "
        + RunColumns.isOfRun(first)
        + " AND part BETWEEN "
        + first.part()
        + " AND "
        + (first.part() + parts.size() - 1)
        + " AND attempt=0 AND state='WAITING'";
  }

  @Override
  public List<RunRow> unfinished() {
    return select(
        WITHOUT_EXCEPTION + "FORCE INDEX (by_state) WHERE state IN " + UNFINISHED,
        RunColumns::read);
  }

  @Override
  public List<RunRow> superseded(List<RunRow> rows) {
    return withLaterRun(
        rows,
        RunRow::key,
        row ->
            " AND (attempt>0 OR state='DONE') AND (part="
                + row.key().part()
                + " OR parts<>"
                + row.record().partitions()
                + ")");
  }

  /** One subquery for each, because a server reads all of a job's rows for a correlated one. */
  private <T> List<T> withLaterRun(
      List<T> rows, Function<T, RunRow.Key> key, Function<T, String> condition) {
    String answers =
        digits(
            rows,
            row ->
                "EXISTS(SELECT 1 FROM namedlock_run FORCE INDEX (PRIMARY) WHERE run_key="
                    + text(key.apply(row).runKey())
                    + " AND run_number>"
                    + key.apply(row).number()
                    + condition.apply(row)
                    + ")");
    return IntStream.range(0, rows.size())
        .filter(i -> answers.charAt(i) == '1')
        .mapToObj(rows::get)
        .toList();
  }

  @Override
  public List<RunRecord> history(String jobKey, int limit) {
    return selectRuns(latestOf(jobKey, limit)).stream().map(RunRow::record).toList();
  }

  @Override
  public List<RunRow> latest(Map<String, Integer> limits) {
    Function<Map.Entry<String, Integer>, String> ofOneJob =
        job -> "(" + WITHOUT_EXCEPTION + latestOf(job.getKey(), job.getValue()) + ")";
    return batches(List.copyOf(limits.entrySet())).stream()
        .flatMap(jobs -> select(join(jobs, ofOneJob, " UNION ALL "), RunColumns::read).stream())
        .toList();
  }

  @Override
  public List<RunRow> dueBetween(String jobKey, Instant from, Instant until) {
    String between = " AND due>=" + time(from) + " AND due<" + time(until);
    return select(WITHOUT_EXCEPTION + ofJob(jobKey) + between, RunColumns::read);
  }

  private static String latestOf(String jobKey, int limit) {
    return ofJob(jobKey) + " ORDER BY due DESC LIMIT " + limit;
  }

  private static String ofJob(String jobKey) {
    return "FORCE INDEX (by_job) WHERE job_key=" + text(jobKey);
  }

  /** It reads first and deletes by key, so that it locks no row that stays. */
  @Override
  public void deleteOlderThan(Duration age, BooleanSupplier goOn) {
    record Old(RunRow.Key key, String due) {}
    String after = "";
    while (goOn.getAsBoolean()) {
      List<Old> old =
          select(
              "SELECT run_key,run_number,part,CONCAT(due) FROM namedlock_run FORCE INDEX (by_due)"
                  + " WHERE due<UTC_TIMESTAMP()-INTERVAL "
                  + age.toSeconds()
                  + " SECOND AND state NOT IN "
                  + UNFINISHED
                  + after
                  + " ORDER BY due,run_key LIMIT "
                  + BATCH,
              row -> new Old(RunColumns.readKey(row), text(row.getString(4))));
      List<Old> spent = withLaterRun(old, Old::key, row -> "");
      if (!spent.isEmpty()) {
        update(
            "DELETE FROM namedlock_run WHERE "
                + join(spent, row -> RunColumns.hasKey(row.key()), " OR "));
      }
      if (old.size() < BATCH) {
        return;
      }
      // The last run may have further parts, which are read again unless they stay.
      Old last = old.get(BATCH - 1);
      after =
          " AND (due>"
              + last.due()
              + " OR due="
              + last.due()
              + " AND run_key"
              + (spent.contains(last) ? ">=" : ">")
              + text(last.key().runKey())
              + ")";
    }
  }

  @Override
  public void pause(String jobKey, String job) {
    update(
        "INSERT INTO namedlock_pause(job_key,job) VALUES ("
            + text(jobKey)
            + ","
            + text(job)
            + ") ON DUPLICATE KEY UPDATE resumed=NULL");
  }

  @Override
  public Set<String> pausedJobs() {
    return Set.copyOf(
        select(
            "SELECT job_key FROM namedlock_pause WHERE resumed IS NULL", row -> row.getString(1)));
  }

  @Override
  public void resume(String jobKey, Instant now) {
    update(
        "UPDATE namedlock_pause SET resumed="
            + time(now)
            + " WHERE job_key="
            + text(jobKey)
            + " AND resumed IS NULL");
  }

  @Override
  public Instant pausedUntil(String jobKey) {
    return selectTime("SELECT CONCAT(resumed) FROM namedlock_pause WHERE job_key=" + text(jobKey))
        .orElse(Instant.MIN);
  }

  @Override
  public void register(List<Registration> schedules) {
    insertMissing(
        "namedlock_schedule(schedule_key,job,registered)",
        schedules,
        one -> "(" + text(one.scheduleKey()) + "," + text(one.job()) + "," + time(one.at()) + ")");
  }

  @Override
  public Instant registeredAt(String scheduleKey) {
    return selectTime(
            "SELECT CONCAT(registered) FROM namedlock_schedule WHERE schedule_key="
                + text(scheduleKey))
        .orElse(Instant.MAX);
  }

  @Override
  public void disconnect() {
    connections.closeIdle();
  }

  /** A NULL stands for a time that has not come. */
  private Optional<Instant> selectTime(String sql) {
    return select(
            sql,
            row -> Objects.requireNonNullElse(RunColumns.readTime(row.getString(1)), Instant.MAX))
        .stream()
        .findAny();
  }

  private List<RunRow> selectRuns(String rest) {
    return select(
        "SELECT " + RunColumns.SELECTED + " FROM namedlock_run " + rest, RunColumns::read);
  }

  private <T> List<T> select(String sql, Reader<T> reader) {
    return connections.run(
        statement -> {
          List<T> all = new ArrayList<>();
          try (ResultSet rows = statement.executeQuery(sql)) {
            while (rows.next()) {
              all.add(reader.read(rows));
            }
          }
          return all;
        });
  }

  private interface Reader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** Returns whether it met a row. */
  private boolean update(String sql) {
    return connections.run(statement -> statement.executeUpdate(sql) > 0);
  }

  private static <T> String join(List<T> items, Function<T, String> sql, String separator) {
    return items.stream().map(sql).collect(Collectors.joining(separator));
  }

  private static <T> List<List<T>> batches(List<T> all) {
    return IntStream.iterate(0, from -> from < all.size(), from -> from + BATCH)
        .mapToObj(from -> all.subList(from, Math.min(all.size(), from + BATCH)))
        .toList();
  }
}
