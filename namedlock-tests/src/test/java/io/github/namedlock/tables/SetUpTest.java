package io.github.namedlock.tables;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inParallel;
import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.JobOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.support.App;
import io.github.namedlock.testkit.Relay;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.core.io.ClassPathResource;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** How the tables come to be there, and what a user is told if they are not. */
class SetUpTest extends TablesTest {
  private static final String SCRIPT = "io/github/namedlock/tables-v1.sql";

  @EnableScheduling
  static class Mail {
    @Scheduled(cron = "${cron:0 0 2 * * *}", fixedRateString = "${rate:}")
    @MysqlNamedLock("mail")
    @NamedJob(catchUp = "${catchUp:}", attempts = "${attempts:1}", backoff = "${backoff:}")
    public void send() {}
  }

  private long tables() {
    return count(
        "COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = '%s' AND TABLE_NAME LIKE"
            + " 'namedlock%'");
  }

  private static long token(App node) {
    return node.locks().call("export", node.locks()::token);
  }

  @Test
  void byDefaultThereAreNoneAndWhateverNeedsThemNamesTheProperty() {
    App node = app(Mail.class).start();
    for (Runnable call :
        List.<Runnable>of(
            () -> token(node),
            () -> jobs(node).pause("mail"),
            () -> jobs(node).resume("mail"),
            () -> jobs(node).history("mail", 1),
            () -> jobs(node).schedule("other", DAILY, attempts(2), () -> {}))) {
      assertThatThrownBy(call::run)
          .isInstanceOf(NamedLockException.class)
          .hasMessageContainingAll("needs tables", "namedlock.tables");
    }
    assertRefused(
        app(Mail.class).with("attempts=2"),
        "Mail.send()",
        "attempts needs tables",
        "namedlock.tables");
    assertRefused(app(Mail.class).with("catchUp=12h"), "catchUp needs tables");
    assertThat(jobs(node).runNow("mail").join()).isEqualTo(RunOutcome.RAN);
    assertThat(tables()).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "attempts=0, attempts must be at least 1",
    "attempts=three, is not a number of at least 1",
    "catchUp=-1h, catchUp is negative",
    "catchUp=soon, is not a duration",
    "backoff=-1, backoff must not be negative"
  })
  void aBadAttributeStopsStartUp(String setting, String message) {
    assertRefused(node(Mail.class).with(setting), "Mail.send()", message);
  }

  @Test
  void badCallsAreRefused() {
    assertRefused(node(Mail.class).with("cron=", "rate=5s", "catchUp=1h"), "catchUp is for a cron");
    NamedJobs jobs =
        jobs(
            node(Mail.class)
                .with("attempts= 3 ", "backoff=1 m", "catchUp=PT12H", "namedlock.tables= Create ")
                .start());
    assertThatThrownBy(
            () ->
                jobs.schedule(
                    "other",
                    once(),
                    JobOptions.defaults().withCatchUp(Duration.ofHours(1)),
                    () -> {}))
        .hasMessageContaining("needs a CronTrigger");
    assertThatThrownBy(() -> jobs.pause("mial"))
        .hasMessage("This node has no job 'mial'. It has 'mail'");
    assertThatThrownBy(() -> jobs.history("mail", 10_001)).hasMessageContaining("from 1 to 10000");
    assertThatThrownBy(node().with("namedlock.jobs.keep-history=30")::start)
        .hasStackTraceContaining("from 1h to 36500d. A bare number is seconds");
  }

  @Test
  void existingRefusesTablesThatAreMissing() {
    assertRefused(
        node().with("namedlock.tables=existing"),
        database,
        "missing",
        SCRIPT,
        "namedlock.tables=create");
    runScript(SCRIPT);
    execute("DROP TABLE %s.namedlock_pause");
    assertRefused(node().with("namedlock.tables=existing"), "missing or incomplete");
    node().start();
    assertThat(tables()).isEqualTo(5);
  }

  @Test
  void aNewerFormatIsRefusedAndLeftAlone() {
    runScript(SCRIPT);
    execute("UPDATE %s.namedlock_format SET version = 2");
    execute("DROP TABLE %s.namedlock_pause");
    assertRefused(node(), "format version 2", "knows only 1", "Upgrade namedlock");
    assertThat(tables()).isEqualTo(4);
  }

  @Test
  void threeNodesCreateThemAtTheSameMoment() {
    CyclicBarrier together = new CyclicBarrier(3);
    Set<Long> tokens = ConcurrentHashMap.newKeySet();
    inParallel(
        3,
        i -> {
          Relay relay = relay();
          onStatement(
              relay,
              "CREATE TABLE IF NOT EXISTS namedlock_run",
              () -> inThread(() -> together.await()).result());
          tokens.add(token(node(relay).start()));
        });
    assertThat(tokens).hasSize(3);
    assertThat(tables()).isEqualTo(5);
  }

  private App as(String grants) {
    String user = "'" + database + "'@'%'";
    if (count("COUNT(*) FROM mysql.user WHERE user = '%s'") == 0) {
      execute("CREATE USER " + user + " IDENTIFIED BY 'secret'");
      closeLater(() -> server.execute("DROP USER " + user));
    }
    execute("GRANT " + grants + " ON %s.* TO " + user);
    return node()
        .with(
            "spring.datasource.username=" + database,
            "spring.datasource.password=secret",
            "spring.datasource.hikari.data-source-properties.allowPublicKeyRetrieval=true");
  }

  @Test
  void aMissingGrantIsNamedAndCreateNeedsNoneForTablesThatAreThere() {
    assertRefused(as("SELECT"), "Grant it", "CREATE command denied");
    runScript(SCRIPT);
    assertRefused(as("SELECT"), "Grant it", "INSERT command denied");
    assertRefused(as("INSERT, UPDATE"), "DELETE command denied");
    assertThat(token(as("DELETE").start())).isPositive();
  }

  @Test
  void theShippedScriptIsAFlywayMigration(@TempDir Path migrations) throws IOException {
    Files.write(
        migrations.resolve("V1__namedlock.sql"),
        new ClassPathResource(SCRIPT).getContentAsByteArray());
    App node =
        node()
            .auto("Flyway")
            .with("namedlock.tables=existing", "spring.flyway.locations=filesystem:" + migrations)
            .start();
    assertThat(token(node)).isPositive();
    assertThat(count("COUNT(*) FROM %s.flyway_schema_history WHERE success")).isOne();
  }

  static class Early {
    final long token;

    Early(NamedLocks locks) {
      token = locks.call("export", locks::token);
    }
  }

  /** Flyway refuses a database that has tables and no history. */
  @Test
  void createWaitsForFlywayEvenIfABeanNeedsATokenFirst(@TempDir Path migrations)
      throws IOException {
    Files.writeString(
        migrations.resolve("V1__shop.sql"), "CREATE TABLE shop (id INT PRIMARY KEY);");
    App node =
        node(Early.class)
            .auto("Flyway")
            .with("spring.flyway.locations=filesystem:" + migrations)
            .start();
    assertThat(token(node)).isGreaterThan(node.get(Early.class).token);
    assertThat(count("COUNT(*) FROM %s.shop")).isZero();
  }

  @Test
  void aServerThatIsDownAtStartUpGetsThemLater() {
    Relay relay = relay();
    relay.set(Relay.Mode.REFUSE);
    App node = node(relay).start();
    jobs(node).schedule("mail", once(), noting());
    assertThatThrownBy(() -> jobs(node).pause("mail"))
        .isInstanceOf(NamedLockUnavailableException.class);
    relay.set(Relay.Mode.PASS);
    awaitOutcome(RunOutcome.RAN);
    awaitOnlyRecord(node, "mail", State.DONE);
  }

  @Test
  void aStoppedOrClosedNodeKeepsNoConnection() {
    App node = node().start();
    token(node);
    node.context.stop();
    eventually(() -> assertThat(outsider.sessions()).isEmpty());
    node.context.start();
    token(node);
    node.close();
    eventually(() -> assertThat(outsider.sessions()).isEmpty());
  }
}
