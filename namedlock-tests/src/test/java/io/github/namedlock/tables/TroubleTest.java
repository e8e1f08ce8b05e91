package io.github.namedlock.tables;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.support.App;
import io.github.namedlock.testkit.LocalServer;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.core.annotation.Order;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionStatus;

/** Odd settings, odd texts and tables that do not take a write. */
@Tag("any-boot")
@Tag("slow")
class TroubleTest extends TablesTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          mysql   | characterEncoding=latin1&useAffectedRows=true | time_zone='+09:30', sql_mode='ANSI,NO_BACKSLASH_ESCAPES', sql_safe_updates=1
          mariadb | useAffectedRows=true                          | time_zone='-11:00', sql_mode='TRADITIONAL'
          """)
  void timesAndTextsComeBackAsTheyWere(String driver, String options, String session) {
    String url =
        server.url(database, relay()).replace("jdbc:mysql", "jdbc:" + driver) + "&" + options;
    App node =
        node()
            .on(server, url)
            .with("spring.datasource.hikari.connection-init-sql=SET " + session)
            .start();
    String name = "Größe 🔑 '); DROP TABLE namedlock_run; -- \\ ? %s \0 請求".repeat(60);
    String message = name + "\n" + "🧾".repeat(20_000);
    Instant before = Instant.now();
    jobs(node)
        .schedule(
            name,
            once(),
            attempts(2),
            noting(
                () -> {
                  throw new IllegalStateException(message);
                }));
    RunRecord run = awaitOnlyRecord(node, name, State.GIVEN_UP);
    assertThat(run.job()).isEqualTo(name);
    assertThat(run.exception())
        .startsWith(IllegalStateException.class.getName() + ": " + name + "\n🧾🧾")
        .hasSize(16_000)
        .endsWith("...");
    assertThat(calls).extracting(JobRun::due).containsExactly(run.due(), run.due());
    assertThat(List.of(before, run.due(), run.started(), run.ended(), Instant.now())).isSorted();
    assertThat(count("ABS(TIMESTAMPDIFF(MINUTE, started, UTC_TIMESTAMP())) FROM %s.namedlock_run"))
        .as("the column is in UTC")
        .isLessThan(5);

    jobs(node).pause(name);
    assertThat(
            outsider.sql.queryForObject(
                "SELECT job FROM " + database + ".namedlock_pause", String.class))
        .isEqualTo(name);
    long first = node.locks().call("export", node.locks()::token);
    assertThat(node.locks().call("export", node.locks()::token)).isEqualTo(first + 1);
  }

  /** Has the server answer a write as it does when its disk is full. */
  private void fillDisk(String when) {
    execute(
        "CREATE TRIGGER %s.disk_full BEFORE UPDATE ON %s.namedlock_run FOR EACH ROW IF "
            + when
            + " THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1114, MESSAGE_TEXT = 'The table is"
            + " full'; END IF");
  }

  private void freeDisk() {
    execute("DROP TRIGGER %s.disk_full");
  }

  @Test
  void aNodeThatFindsTheRowThereWritesNothing() {
    App first = node().start();
    jobs(first).schedule("mail", once(), noting());
    awaitOnlyRecord(first, "mail", State.DONE);
    Relay relay = relay();
    AtomicInteger inserts = new AtomicInteger();
    relay.onRequest(
        packet -> {
          if (new String(packet, ISO_8859_1).contains("INSERT IGNORE INTO namedlock_run")) {
            inserts.incrementAndGet();
          }
          return packet;
        });

    jobs(node(relay).start()).schedule("mail", once(), noting());

    awaitOutcome(RunOutcome.ELSEWHERE);
    assertThat(inserts).hasValue(0);
    assertThat(calls).hasSize(1);
  }

  @Test
  void aRunWhoseRowCannotBeInsertedWaitsAndIsNotLost() {
    Relay relay = relay();
    AtomicInteger tries = new AtomicInteger();
    onStatement(relay, "INSERT IGNORE INTO namedlock_run", tries::incrementAndGet);
    App node = node(relay).start();
    execute("LOCK TABLES %s.namedlock_run READ");
    jobs(node).schedule("mail", once(), noting());
    eventually(() -> assertThat(tries).hasValueGreaterThan(2));
    assertThat(calls).isEmpty();
    node.locks().run("other work", node.locks()::assertHeld);
    execute("UNLOCK TABLES");
    awaitOnlyRecord(node, "mail", State.DONE);
    assertThat(calls).hasSize(1);
  }

  /** All tables share one file that cannot grow, and the job's long name needs pages of its own. */
  @Test
  void aServerThatIsReallyFullStartsNoRunAndStillGivesLocks() {
    Server small =
        closeLater(
            LocalServer.start(
                "--innodb-file-per-table=OFF",
                "--innodb-data-file-path=ibdata1:12M:autoextend:max:20M"));
    App node = node().on(small, small.url(small.createDatabase())).start();
    String name = "請".repeat(4000);
    node.jdbc().execute("CREATE TABLE ballast (filling LONGTEXT)");
    for (int size : List.of(1_000_000, 12_000)) {
      assertThatThrownBy(
              () ->
                  IntStream.range(0, 10_000)
                      .forEach(
                          i ->
                              node.jdbc()
                                  .update(
                                      "INSERT INTO ballast VALUES (REPEAT('x', " + size + "))")))
          .hasMessageContaining("is full");
    }
    jobs(node).schedule(name, DAILY, noting());
    assertThat(jobs(node).runNow(name).join()).isEqualTo(RunOutcome.FAILED);
    eventually(() -> assertThat(events).isNotEmpty());
    assertThat(events.peek().exception()).hasMessageContainingAll("did not run", "is full");
    assertThat(calls).isEmpty();

    node.locks().run("other work", node.locks()::assertHeld);
  }

  @Test
  void aRunWhoseStartCannotBeWrittenDoesNotStartAndUsesNoAttempt() {
    App node = node().start();
    fillDisk("NEW.state = 'RUNNING'");
    jobs(node).schedule("mail", once(), noting());
    eventually(() -> assertThat(events).isNotEmpty());
    assertThat(events.peek().exception())
        .isInstanceOf(NamedLockUnavailableException.class)
        .hasMessageContainingAll("did not run", "The table is full");
    assertThat(calls).isEmpty();
    freeDisk();
    assertThat(awaitOnlyRecord(node, "mail", State.DONE).attempt()).isOne();
  }

  @Test
  void aTransactionWhoseRunCannotBeMarkedDoneIsRolledBack() {
    createEffects();
    node().start();
    fillDisk("NEW.state = 'DONE' AND NEW.attempt = 1");
    App node = node(Billing.class).start();
    awaitOnlyRecord(node, "billing", State.DONE);
    assertThat(events.peek().outcome()).isEqualTo(RunOutcome.FAILED);
    assertThat(events.peek().exception())
        .hasMessageContainingAll("The table is full", "rolled back");
    assertThat(effects()).containsExactly("0 first 2", "0 second 2");
  }

  @Test
  void workThatCannotBeMarkedDoneIsNotReportedAsDone() {
    App node = node().start();
    fillDisk("NEW.state = 'DONE'");
    jobs(node).schedule("mail", once(), noting());
    assertThat(awaitOnlyRecord(node, "mail", State.GIVEN_UP).outcome()).isEqualTo(RunOutcome.LOST);
    assertThat(outcomes()).containsExactly(RunOutcome.FAILED);
    assertThat(events.peek().exception())
        .hasMessageContainingAll(
            "Could not record the end", "The table is full", "Its work is done");
  }

  @Test
  void aStatementWhoseAnswerIsLostDoesNotCostTheRun() {
    Relay relay = relay();
    Set<String> struck = ConcurrentHashMap.newKeySet();
    Pattern write = Pattern.compile("UPDATE namedlock_run SET state='(RUNNING|DONE)'");
    relay.onRequest(
        packet -> {
          String text = new String(packet, ISO_8859_1);
          Matcher matcher = write.matcher(text);
          if (!matcher.find() || !struck.add(matcher.group(1))) {
            return packet;
          }
          // The write takes effect, and the node hears of an error.
          server.execute("USE " + database, text.substring(matcher.start()));
          return text.replace("UPDATE", "UPDATX").getBytes(ISO_8859_1);
        });
    App node = node(relay).start();
    jobs(node).schedule("mail", once(), noting());
    awaitOutcome(RunOutcome.RAN);
    assertThat(struck).hasSize(2);
    assertThat(awaitOnlyRecord(node, "mail", State.DONE).attempt()).isOne();
  }

  @Aspect
  @Order(0)
  static class OuterTransaction {
    @Autowired PlatformTransactionManager manager;

    @Around("@annotation(org.springframework.scheduling.annotation.Scheduled)")
    public void around(ProceedingJoinPoint job) throws Throwable {
      TransactionStatus transaction = manager.getTransaction(null);
      try {
        job.proceed();
      } finally {
        manager.rollback(transaction);
      }
    }
  }

  @Test
  void aJobWithAttemptsIsRefusedInsideATransactionThatCouldStillRollBack() {
    createEffects();
    App node = node(Billing.class, OuterTransaction.class).start();
    awaitOutcome(RunOutcome.FAILED);
    assertThat(events.peek().exception()).hasMessageContaining("called inside a transaction");
    assertThat(awaitOnlyRecord(node, "billing", State.WAITING).attempt()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"mail", "another job"})
  void aRunThatHasWaitedForAsLongAsHistoryIsKeptIsGivenUp(String laterJob) {
    try (App node = node().start()) {
      jobs(node)
          .schedule(
              "mail",
              once(),
              attempts(2).withBackoff(Duration.ofHours(1)),
              () -> Integer.parseInt("none"));
      awaitOutcome(RunOutcome.FAILED);
    }
    execute("UPDATE %s.namedlock_run SET not_before = not_before - INTERVAL 31 DAY");
    jobs(node().start()).schedule(laterJob, once(), attempts(2), () -> {});
    eventually(
        () ->
            assertThat(
                    count(
                        "COUNT(*) FROM %s.namedlock_run WHERE state = 'GIVEN_UP' AND attempt = 1"
                            + " AND failure LIKE '%none%'"))
                .isOne());
  }

  @EnableScheduling
  static class Dated {
    static volatile String day = "monday";

    public String day() {
      return day;
    }

    @Scheduled(cron = "0 0 2 * * *", zone = "UTC")
    @MysqlNamedLock("report:#{target.day()}")
    @NamedJob(id = "report", catchUp = "1d")
    public void report() {}
  }

  @Test
  void aReconnectAfterALockNameHasChangedRepeatsNothing() {
    try (App first = at("PT1H", Dated.class).start()) {
      eventually(() -> assertThat(count("COUNT(*) FROM %s.namedlock_schedule")).isOne());
      assertThat(jobs(first).history("report", 1)).isEmpty();
    }
    Relay relay = relay();
    App node = at("PT3H", Dated.class).on(server, server.url(database, relay)).start();
    awaitOutcome(RunOutcome.RAN);
    Dated.day = "tuesday";
    CountDownLatch judged = latch();
    onStatement(relay, "CONCAT(resumed)", judged::countDown);
    relay.cut();
    await(judged);
    sleep(1000);
    awaitOnlyRecord(node, "report", State.DONE);
  }

  @Test
  void aRunThatFellInAnOutageIsMadeUp() {
    Relay relay = relay();
    App node = at("PT1H").on(server, server.url(database, relay)).start();
    jobs(node)
        .schedule("mail", DAILY, JobOptions.defaults().withCatchUp(Duration.ofHours(12)), noting());
    eventually(() -> assertThat(count("COUNT(*) FROM %s.namedlock_schedule")).isOne());
    relay.set(Relay.Mode.REFUSE);
    relay.cut();
    // The scheduler itself will not fire for an hour.
    clockStep = Duration.ofHours(2);
    relay.set(Relay.Mode.PASS);
    eventually(
        () ->
            assertThat(calls)
                .extracting(JobRun::due)
                .containsExactly(MONDAY.plus(Duration.ofHours(2))));
  }
}
