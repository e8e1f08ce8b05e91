package io.github.namedlock.tables;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.since;
import static io.github.namedlock.support.Waits.sleep;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Outsider;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.jdbc.core.JdbcTemplate;

/** What the tables cost, counted in statements and in rows read. */
@Tag("any-boot")
@Tag("slow")
class TableCostTest extends TablesTest {

  /** CONTRIBUTING.md has the command for a million. */
  private static final int MANY = Integer.getInteger("history.rows", 16_000);

  private static final Pattern STATEMENT =
      Pattern.compile("(?s)(SELECT|INSERT|UPDATE|DELETE) .*namedlock_run.*");

  @Test
  @Timeout(value = 30, unit = TimeUnit.MINUTES)
  void aLongHistoryCostsWhatAShortOneDoes() {
    Map<String, Long> few = rowsReadWith(1000);
    execute("DELETE FROM %s.namedlock_run");
    Map<String, Long> many = rowsReadWith(MANY);
    System.out.printf(
        "Most rows read by a statement, with 1000 rows of history: %s%nWith %d: %s%n",
        few, MANY, many);
    assertThat(many)
        .containsKeys(
            "INSERT", "UPDATE", "DELETE", "by_state", "by_job", "by_due", "CONCAT(EXISTS");
    many.forEach(
        (kind, rows) ->
            assertThat(rows).as(kind).isLessThanOrEqualTo(few.get(kind) + 10).isLessThan(400));
  }

  /** One job has all the history, of which 150 rows are too old. Its next run fails once. */
  private Map<String, Long> rowsReadWith(int history) {
    try (App first = node().start()) {
      jobs(first).schedule("mail", once(), () -> {});
      awaitOnlyRecord(first, "mail", State.DONE);
    }
    for (long rows = 1; rows < history; rows = count("COUNT(*) FROM %s.namedlock_run")) {
      execute(
          "INSERT INTO %s.namedlock_run SELECT run_key, run_number - "
              + rows
              + ", part, parts, job_key, schedule_key, job, due - INTERVAL "
              + rows
              + " SECOND, by_hand, state, attempt, not_before, running_name, node, started, ended,"
              + " outcome, failure, lost_on FROM %s.namedlock_run ORDER BY run_number DESC LIMIT "
              + (history - rows));
    }
    execute("DELETE FROM %s.namedlock_run ORDER BY run_key DESC, run_number DESC LIMIT 1");
    execute(
        "UPDATE %s.namedlock_run SET due = due - INTERVAL 40 DAY ORDER BY run_key, run_number LIMIT"
            + " 150");

    Relay relay = relay();
    Map<String, Long> rowsRead = new ConcurrentSkipListMap<>();
    Outsider rehearsal = closeLater(new Outsider(server, database));
    rehearsal.sql.execute("USE " + database);
    relay.onRequest(
        packet -> {
          Matcher statement = STATEMENT.matcher(new String(packet, ISO_8859_1));
          if (statement.find() && !statement.group().contains("0=1")) {
            String kind =
                Stream.of("by_state", "by_job", "by_due", "CONCAT(EXISTS")
                    .filter(statement.group()::contains)
                    .findFirst()
                    .orElse(statement.group(1));
            rowsRead.merge(kind, rehearse(rehearsal.sql, statement.group()), Math::max);
          }
          return packet;
        });
    try (App node = node(relay).start()) {
      jobs(node)
          .schedule("mail", once(), attempts(2), () -> assertThat(run().attempt()).isEqualTo(2));
      eventually(
          () ->
              assertThat(jobs(node).history("mail", 50).get(0))
                  .extracting(RunRecord::state, RunRecord::attempt)
                  .containsExactly(State.DONE, 2));
      eventually(
          () -> assertThat(count("COUNT(*) FROM %s.namedlock_run")).isEqualTo(history - 150));
    }
    return rowsRead;
  }

  /** Runs a statement and rolls it back, and returns how many rows the server read for it. */
  private static long rehearse(JdbcTemplate sql, String statement) {
    synchronized (sql) {
      sql.execute("BEGIN");
      long first = rowsReadSoFar(sql);
      long before = rowsReadSoFar(sql);
      sql.execute(statement);
      long after = rowsReadSoFar(sql);
      sql.execute("ROLLBACK");
      // Asking reads rows too.
      return after - before - (before - first);
    }
  }

  private static long rowsReadSoFar(JdbcTemplate sql) {
    return sql
        .query("SHOW SESSION STATUS LIKE 'Handler_read%'", (row, number) -> row.getLong(2))
        .stream()
        .mapToLong(rows -> rows)
        .sum();
  }

  @Test
  void anIdleNodeWithAThousandJobsSendsOnlyItsTwoHeartbeats() {
    Relay relay = relay();
    App node = at("PT3H").on(server, server.url(database, relay)).start();
    for (int tenant = 0; tenant < 1000; tenant++) {
      jobs(node)
          .schedule(
              "report:" + tenant, DAILY, attempts(3).withCatchUp(Duration.ofHours(12)), noting());
    }
    AtomicInteger statements = new AtomicInteger();
    AtomicInteger onTables = new AtomicInteger();
    relay.onRequest(
        packet -> {
          String text = new String(packet, ISO_8859_1);
          // The later chunks of a long statement start with no verb.
          statements.addAndGet(
              text.substring(0, Math.min(20, text.length())).matches("(?s).*(SELECT|SET|DO) .*")
                  ? 1
                  : 0);
          onTables.addAndGet(text.contains("namedlock_") ? 1 : 0);
          return packet;
        });
    eventually(() -> assertThat(count("COUNT(*) FROM %s.namedlock_schedule")).isEqualTo(1000));
    eventually(
        () -> {
          int before = onTables.get();
          sleep(1500);
          assertThat(onTables).hasValue(before);
        });

    long start = System.nanoTime();
    statements.set(0);
    onTables.set(0);
    eventually(() -> assertThat(statements).hasValueGreaterThanOrEqualTo(12));
    assertThat(statements.get()).isLessThanOrEqualTo(2 * ((int) since(start).toSeconds() + 2));
    assertThat(onTables).hasValue(0);
  }
}
