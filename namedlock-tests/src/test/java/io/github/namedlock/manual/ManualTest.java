package io.github.namedlock.manual;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.asyncer.r2dbc.mysql.MySqlConnectionConfiguration;
import io.asyncer.r2dbc.mysql.MySqlConnectionFactory;
import io.asyncer.r2dbc.mysql.constant.SslMode;
import io.github.namedlock.Leadership;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.manual.examples.Account;
import io.github.namedlock.manual.examples.Backups;
import io.github.namedlock.manual.examples.Bank;
import io.github.namedlock.manual.examples.Checkout;
import io.github.namedlock.manual.examples.DailyFee;
import io.github.namedlock.manual.examples.DailyMail;
import io.github.namedlock.manual.examples.Election;
import io.github.namedlock.manual.examples.Exports;
import io.github.namedlock.manual.examples.FeeAdmin;
import io.github.namedlock.manual.examples.Invoices;
import io.github.namedlock.manual.examples.LockServer;
import io.github.namedlock.manual.examples.LoyaltyPoints;
import io.github.namedlock.manual.examples.MailAdmin;
import io.github.namedlock.manual.examples.NightlyBilling;
import io.github.namedlock.manual.examples.OutboxRelay;
import io.github.namedlock.manual.examples.PdfRenderer;
import io.github.namedlock.manual.examples.PriceLists;
import io.github.namedlock.manual.examples.ReactiveStock;
import io.github.namedlock.manual.examples.Reminders;
import io.github.namedlock.manual.examples.Reports;
import io.github.namedlock.manual.examples.RunLog;
import io.github.namedlock.manual.examples.Stock;
import io.github.namedlock.manual.examples.TenantBilling;
import io.github.namedlock.manual.examples.TenantReports;
import io.github.namedlock.manual.examples.TopUps;
import io.github.namedlock.manual.examples.Transfers;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.r2dbc.spi.ConnectionFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.scheduling.annotation.EnableScheduling;

/** What the README and the manual's topic pages show compiles and runs. */
@Execution(ExecutionMode.SAME_THREAD)
class ManualTest extends ServerTest {
  private static final Path ROOT = Path.of("..");

  /** These are whole programs, which a test of their own compiles and runs. */
  private static final List<Path> PROGRAMS =
      List.of(ROOT.resolve("docs/getting-started.md"), ROOT.resolve("docs/recipes"));

  @EnableScheduling
  static class Scheduling {}

  private static String read(String extension, String... places) throws IOException {
    StringBuilder text = new StringBuilder();
    for (String place : places) {
      try (Stream<Path> files = Files.walk(ROOT.resolve(place))) {
        for (Path file : files.filter(path -> path.toString().endsWith(extension)).toList()) {
          if (PROGRAMS.stream().noneMatch(file::startsWith)) {
            text.append(Files.readString(file));
          }
        }
      }
    }
    return text.toString();
  }

  private static List<String> javaBlocks() throws IOException {
    return Pattern.compile("(?s)```java\n(.*?)```")
        .matcher(read(".md", "README.md", "docs"))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  private static String bare(String code) {
    return code.replaceAll("(?m)(^|\\s)//.*|\\s", "");
  }

  @BeforeEach
  void createTables() {
    outsider.sql.execute("USE " + database);
    outsider.sql.execute("CREATE TABLE account (id INT PRIMARY KEY, total INT)");
    outsider.sql.execute("INSERT INTO account VALUES (1, 100), (2, 100)");
    outsider.sql.execute("CREATE TABLE stock (item BIGINT PRIMARY KEY, quantity INT, price INT)");
    outsider.sql.execute("INSERT INTO stock VALUES (42, 1, 5)");
  }

  private List<Integer> numbers(String query) {
    return outsider.sql.queryForList(query, Integer.class);
  }

  private List<Integer> totals() {
    return numbers("SELECT total FROM account ORDER BY id");
  }

  @Test
  void everyJavaExampleIsInCodeThatCompiles() throws IOException {
    String compiled =
        bare(read(".java", "namedlock-tests/src", "namedlock-web-tests/src", "examples"));
    assertThat(javaBlocks())
        .hasSizeGreaterThan(8)
        .allSatisfy(
            block ->
                assertThat(bare(block).split(Pattern.quote("...}"), -1))
                    .allMatch(compiled::contains));
  }

  @Test
  void theExamplesInTheReadmeRun() {
    Examples.Shop shop = app(Examples.Shop.class).start().get(Examples.Shop.class);
    shop.sendMail();
    shop.reserve(42);
  }

  @Test
  void theExamplesInTheReferenceRun() {
    App app =
        app(Transfers.class, Reports.class, LockServer.class, Election.class)
            .with(
                "locks.url=" + server.url(database),
                "locks.username=" + server.user(),
                "locks.password=" + server.password())
            .start();

    app.get(Transfers.class).transfer(2, 1, 30);
    assertThat(totals()).containsExactly(130, 70);
    app.get(Reports.class).publishSummary();
    app.get(Reports.class).rebuild(7);
    eventually(() -> assertThat(outsider.isFree("leader")).isFalse());
  }

  private App withR2dbc() {
    ConnectionFactory factory =
        MySqlConnectionFactory.from(
            MySqlConnectionConfiguration.builder()
                .host(server.host())
                .port(server.port())
                .user(server.user())
                .password(server.password())
                .database(database)
                .sslMode(isMariaDb() ? SslMode.DISABLED : SslMode.PREFERRED)
                .build());
    return app(ReactiveStock.class)
        .bean("connectionFactory", ConnectionFactory.class, factory)
        .bean("databaseClient", DatabaseClient.class, DatabaseClient.create(factory))
        .bean("r2dbc", R2dbcTransactionManager.class, new R2dbcTransactionManager(factory));
  }

  @Test
  void anR2dbcApplicationHasNoDataSourceEvenWithSpringsJdbcUrl() {
    assertThatThrownBy(withR2dbc()::start)
        .hasStackTraceContaining("the application has no DataSource");
  }

  @Test
  void anR2dbcApplicationLocksThroughAJdbcUrlOfItsOwn() {
    ReactiveStock stock =
        withR2dbc()
            .with(
                "namedlock.datasource.url=" + server.url(database),
                "namedlock.datasource.username=" + server.user(),
                "namedlock.datasource.password=" + server.password(),
                "namedlock.timeout=0")
            .start()
            .get(ReactiveStock.class);

    outsider.take("stock:42");
    assertThatThrownBy(stock.reserve(42)::block).isInstanceOf(NamedLockBusyException.class);
    outsider.release("stock:42");
    stock.reserve(42).block();
    assertThat(numbers("SELECT quantity FROM stock")).containsExactly(0);
  }

  @Test
  void theExamplesOfJobsRun() {
    outsider.sql.execute("CREATE TABLE invoice (account INT PRIMARY KEY)");
    App app =
        app(
                Scheduling.class,
                DailyMail.class,
                TenantReports.class,
                Invoices.class,
                MailAdmin.class,
                Reminders.class,
                RunLog.class)
            .start();
    NamedJobs jobs = app.get(NamedJobs.class);

    app.get(TenantReports.class).addTenant("acme", "0 0 6 * * *");
    assertThat(jobs.runNow("report:acme").join()).isEqualTo(RunOutcome.RAN);
    app.get(TenantReports.class).removeTenant("acme");
    assertThat(app.get(MailAdmin.class).sendNow()).isEqualTo(RunOutcome.RAN);
    assertThat(jobs.runNow("reminders").join()).isEqualTo(RunOutcome.RAN);
    assertThat(jobs.runNow("invoices").join()).isEqualTo(RunOutcome.RAN);
    assertThat(numbers("SELECT account FROM invoice")).containsExactlyInAnyOrder(1, 2);
  }

  @Test
  void theExamplesOfTablesRun() {
    App app =
        app(Scheduling.class, DailyFee.class, FeeAdmin.class, Exports.class)
            .with("namedlock.tables=create")
            .start();
    FeeAdmin admin = app.get(FeeAdmin.class);

    admin.stopCharging();
    assertThat(app.get(NamedJobs.class).runNow("daily-fee").join()).isEqualTo(RunOutcome.RAN);
    admin.startCharging();
    assertThat(totals()).containsExactly(99, 99);
    assertThat(admin.lastTen()).extracting(RunRecord::state).containsExactly(RunRecord.State.DONE);
    app.get(Exports.class).export((data, token) -> assertThat(token).isPositive(), "data");
  }

  @Test
  void theExamplesOfKindsRun() {
    AtomicBoolean sent = new AtomicBoolean();
    App app =
        app(PdfRenderer.class, PriceLists.class, OutboxRelay.class)
            .bean("outbox", OutboxRelay.Outbox.class, () -> sent.set(true))
            .start();

    assertThat(app.get(PdfRenderer.class).render(1)).isEmpty();
    app.get(PriceLists.class).exportPrices(1);
    app.get(PriceLists.class).importPrices(1);

    eventually(() -> assertThat(sent).isTrue());
    assertThat(app.get(Leadership.class).isLeader()).isTrue();
  }

  @Test
  void theExamplesOfTransactionsRunOrAreRefused() {
    App app = app(Stock.class, Checkout.class, LoyaltyPoints.class).start();

    assertThatThrownBy(() -> app.get(Checkout.class).placeOrder(42))
        .isInstanceOf(NamedLockStaleReadException.class)
        .hasMessageContaining("placeOrder");
    assertThat(app.get(Stock.class).reserve(42)).isTrue();
    assertThat(app.get(Stock.class).reserve(42)).isFalse();

    app.inTransaction(() -> app.context.publishEvent(new LoyaltyPoints.OrderPlaced(1)));
    assertThat(totals()).containsExactly(101, 100);
  }

  @Test
  void theExamplesOfJpaRun() {
    App app =
        app(Bank.class, TopUps.class)
            .auto("HibernateJpa")
            .bean(
                "managedTypes",
                PersistenceManagedTypes.class,
                PersistenceManagedTypes.of(Account.class.getName()))
            .with(
                "spring.jpa.database-platform=org.hibernate.dialect."
                    + (isMariaDb() ? "MariaDBDialect" : "MySQLDialect"))
            .start();

    app.inView(() -> app.get(TopUps.class).topUp(1));
    assertThat(totals()).containsExactly(110, 100);
  }

  @Test
  void theExamplesOfMigratingRun() {
    App app = app(Backups.class, NightlyBilling.class, TenantBilling.class).start();
    app.get(Backups.class).backUp();
    app.get(NightlyBilling.class).billEveryone();
  }

  @Test
  void aHandWrittenLockIsSeenOnlyByAskingWithoutThePrefix() {
    App app = app().start();
    String name = "backup-" + database;
    outsider.sql.queryForObject("SELECT GET_LOCK(?, 0)", Integer.class, name);

    assertThat(app.locks().holder(name, LockOptions.defaults().withPrefixed(false))).isPresent();
    assertThat(app.locks().isFree(name)).isTrue();
  }
}
