package io.github.namedlock.recipes;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import io.github.namedlock.Leadership;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.support.Outsider;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Programs;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.io.DefaultResourceLoader;
import org.springframework.util.ClassUtils;

/** Compiles the text of each recipe, starts it as Boot applications, and checks its promises. */
@Tag("any-server")
class RecipesTest extends ServerTest {

  /** The auto-configurations of the two starters that the pages name, on either Boot. */
  private static final String WANTED =
      ".*\\.(NamedLock.*|Aop|PropertyPlaceholder|ConfigurationProperties|Lifecycle|Task.*"
          + "|DataSource|Jdbc(Template|Client)|DataSourceTransactionManager|Transaction"
          + "|ServletWebServerFactory|TomcatServletWebServer|DispatcherServlet|WebMvc"
          + "|HttpMessageConverters|Jackson)AutoConfiguration";

  private static final String UNWANTED =
      ImportCandidates.load(AutoConfiguration.class, null).getCandidates().stream()
          .filter(name -> !name.matches(WANTED))
          .collect(Collectors.joining(","));

  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  @TempDir Path folder;
  private Page page;
  private ClassLoader classes;
  private Clock clock = Clock.systemUTC();

  /** The reader's {@code mysql} client. Unlike the outsider, it is on the test's database. */
  private Outsider client;

  @Test
  void gettingStartedRunsEachGreetingOnceAndGoesOnWithoutANode() throws IOException {
    page = Page.read("getting-started");
    assertThat(page.blocks("xml"))
        .containsExactly(example("minimal/pom.xml").replace(">minimal<", ">shop<"));
    classes = closeLater(page.compile(folder));
    page.statements().forEach(sql -> server.execute(sql.replace("shop", database)));
    closeLater(() -> server.execute("DROP USER " + database));
    List<String> lines = logOf("Greeter");
    String[] user = {
      "--spring.datasource.username=" + database,
      "--spring.datasource.password=" + page.properties().get("spring.datasource.password")
    };
    ConfigurableApplicationContext first = start(user);
    start(user);

    awaitMore(lines, 2);
    first.close();
    awaitMore(lines, 1);
    assertThat(lines).doesNotHaveDuplicates().allMatch(line -> line.startsWith("Hello from"));
  }

  @Test
  void aJobWaitsForItsLockAndRecordsEachRunOnce() throws IOException {
    follow("job");
    outsider.take("stock-history");
    start("--stock-history.cron=* * * * * *");
    start("--stock-history.cron=* * * * * *");

    outsider.awaitWaiter();
    assertThat(column("SELECT item FROM stock_history")).isEmpty();
    outsider.release("stock-history");
    String itemsOfEachRun = "SELECT COUNT(*) FROM stock_history GROUP BY taken_at";
    eventually(() -> assertThat(column(itemsOfEachRun)).hasSizeGreaterThan(3));
    assertThat(column(itemsOfEachRun)).containsOnly("2");
  }

  @Test
  void tenantsGetAndLoseTheirJobsWhileTheNodesRun() throws IOException {
    follow("job-per-tenant");
    List<ConfigurableApplicationContext> nodes =
        List.of(start("--tenants.refresh=200ms"), start("--tenants.refresh=200ms"));

    client.sql.execute(
        "INSERT INTO tenant VALUES ('bad-cron', 'daily', 'UTC'), ('bad-zone', '* * * * * *',"
            + " 'Atlantis'), ('initech', '* * * * * *', 'UTC')");
    String reportsOfEachRun = "SELECT COUNT(*) FROM report WHERE tenant = 'initech' GROUP BY due";
    eventually(() -> assertThat(column(reportsOfEachRun)).hasSizeGreaterThan(2));
    assertThat(column(reportsOfEachRun)).containsOnly("1");

    client.sql.execute("DELETE FROM tenant WHERE name = 'initech'");
    for (ConfigurableApplicationContext node : nodes) {
      NamedJobs jobs = node.getBean(NamedJobs.class);
      eventually(
          () ->
              assertThatThrownBy(() -> jobs.runNow("report:initech").join())
                  .hasMessageEndingWith("It has 'report:acme', 'report:globex'"));
    }
  }

  @Test
  void aMissedRunIsMadeUpAndBillsOnceThoughItsFirstAttemptLosesTheLock() throws IOException {
    follow("job-never-missed");
    Instant noon = LocalDate.now(ZoneOffset.UTC).atTime(12, 0).toInstant(ZoneOffset.UTC);
    clock = Clock.offset(clock, Duration.between(clock.instant(), noon));
    try (ConfigurableApplicationContext ignored = start()) {
      eventually(() -> assertThat(column("SELECT job FROM namedlock_schedule")).isNotEmpty());
    }

    // No node was up at two in the morning. The run that makes up for it stops at these rows.
    clock = Clock.offset(clock, Duration.ofDays(1));
    client.sql.execute("START TRANSACTION");
    column("SELECT id FROM purchase FOR UPDATE");
    start("--billing.backoff=0");
    start("--billing.backoff=0");
    eventually(() -> assertThat(running("UPDATE purchase")).isOne());
    outsider.killHolder("billing");
    client.sql.execute("ROLLBACK");

    String runs = "SELECT CONCAT_WS(' ', HOUR(due), state, attempt) FROM namedlock_run";
    eventually(() -> assertThat(column(runs)).containsExactly("2 DONE 2"));
    assertThat(column("SELECT cents FROM invoice")).containsExactlyInAnyOrder("750", "900");
  }

  @Test
  void requestsForOneRoomTakeTurnsAndOthersPass() throws IOException {
    follow("web-request");
    String booking = "/rooms/%d/bookings?arrival=2030-05-01&departure=2030-05-04";
    ConfigurableApplicationContext one = start("--booking.wait=2m");
    ConfigurableApplicationContext two = start("--booking.wait=2m");

    outsider.take("room:7");
    Task<String> first = send(one, "POST", booking.formatted(7));
    Task<String> second = send(two, "POST", booking.formatted(7));
    awaitTwoWaiters();
    assertThat(send(one, "POST", booking.formatted(8)).result()).isEqualTo("201 Booked");
    outsider.release("room:7");

    assertThat(List.of(first.result(), second.result()))
        .containsExactlyInAnyOrder("201 Booked", "422 The room is taken");
    assertThat(column("SELECT room FROM booking")).containsExactlyInAnyOrder("7", "8");
  }

  @Test
  void nodesWaitForTheMigrationBeyondTheDefaultTimeoutAndOneDoesIt() throws IOException {
    follow("migration");
    List<String> lines = logOf("Migration");

    outsider.take("migration");
    Task<?> first = inThread(() -> start("--namedlock.timeout=0"));
    Task<?> second = inThread(() -> start("--namedlock.timeout=0"));
    awaitTwoWaiters();
    outsider.release("migration");
    first.result();
    second.result();

    assertThat(lines).containsExactly("Migrating", "The migration is already done");
    assertThat(column("SELECT email_domain FROM customer"))
        .containsExactlyInAnyOrder("example.com", "example.org");
  }

  @Test
  void oneNodeFillsTheCacheAndHitsTakeNoLock() throws IOException {
    follow("cache");
    List<String> lines = logOf("SalesCache");
    ConfigurableApplicationContext one = start();
    ConfigurableApplicationContext two = start();

    outsider.take("sales:1");
    Task<String> first = send(one, "GET", "/products/1/sales");
    Task<String> second = send(two, "GET", "/products/1/sales");
    awaitTwoWaiters();
    outsider.release("sales:1");
    assertThat(List.of(first.result(), second.result())).containsOnly("200 750");
    assertThat(lines).containsExactly("Computing the sales of product 1");

    client.sql.execute("INSERT INTO sale VALUES (1, 50)");
    outsider.take("sales:1");
    assertThat(send(two, "GET", "/products/1/sales").result()).isEqualTo("200 750");
    outsider.release("sales:1");
    client.sql.execute("UPDATE sales_cache SET expires = expires - INTERVAL 10 MINUTE");
    assertThat(send(two, "GET", "/products/1/sales").result()).isEqualTo("200 800");
  }

  @Test
  void theLeaderSendsAndAnotherNodeTakesOver() throws IOException {
    follow("leader");
    List<String> lines = logOf("Outbox");
    ConfigurableApplicationContext first = start();
    eventually(() -> assertThat(first.getBean(Leadership.class).isLeader()).isTrue());
    Leadership second = start().getBean(Leadership.class);
    outsider.awaitWaiter();

    client.sql.execute("INSERT INTO outbox (body) VALUES ('hello')");
    eventually(() -> assertThat(column("SELECT id FROM outbox")).isEmpty());
    assertThat(second.isLeader()).isFalse();
    first.close();
    client.sql.execute("INSERT INTO outbox (body) VALUES ('again')");
    eventually(() -> assertThat(column("SELECT id FROM outbox")).isEmpty());

    assertThat(lines).containsExactly("Sent message 1: hello", "Sent message 2: again");
    assertThat(second.isLeader()).isTrue();
    assertThat(outsider.isFree("outbox")).isFalse();
  }

  @Test
  void aThirdExportIsTurnedAwayOnEitherNode() throws IOException {
    follow("concurrency-limit");
    ConfigurableApplicationContext one = start("--export.wait=0");
    ConfigurableApplicationContext two = start("--export.wait=0");

    client.sql.execute("LOCK TABLES shipment WRITE");
    Task<String> first = send(one, "GET", "/export");
    eventually(() -> assertThat(running("SELECT country")).isOne());
    Task<String> second = send(two, "GET", "/export");
    eventually(() -> assertThat(running("SELECT country")).isEqualTo(2));
    assertThat(Stream.of(one, two).map(node -> send(node, "GET", "/export").result()))
        .containsOnly("429 Too many exports are running");
    client.sql.execute("UNLOCK TABLES");

    assertThat(List.of(first.result(), second.result())).containsOnly("200 DE,7\nFR,1");
  }

  @Test
  void thePurgeWaitsForTheScript() throws Exception {
    follow("script");
    Process script = startScript();
    start("--purge.cron=* * * * * *");

    outsider.awaitWaiter();
    assertThat(column("SELECT entry FROM audit_log")).hasSize(1);
    script.getOutputStream().close();
    assertThat(script.waitFor()).as("the command's status").isEqualTo(7);
    eventually(() -> assertThat(column("SELECT entry FROM audit_log")).isEmpty());
  }

  @Test
  void theScriptReportsALostLock() throws Exception {
    page = Page.read("recipes/script");
    Process script = startScript();

    outsider.killHolder("maintenance");
    script.getOutputStream().close();
    assertThat(script.inputReader(UTF_8).lines()).anyMatch(line -> line.startsWith("Lost the"));
    assertThat(script.waitFor()).isOne();
  }

  /** {@code .ci/outside-app} builds and runs that example. */
  @Test
  void theWeavingRecipeIsTheWovenExample() throws IOException {
    page = Page.read("recipes/weaving");
    assertThat(page.blocks("java"))
        .containsExactly(example("woven/src/main/java/example/Woven.java"));
    assertThat(page.blocks("xml"))
        .containsExactly(example("woven/src/main/resources/META-INF/aop.xml"));
  }

  private static String example(String file) throws IOException {
    return Files.readString(Path.of("../examples", file));
  }

  /** Creates a recipe's tables, and compiles its files with those of the getting-started page. */
  private void follow(String name) throws IOException {
    Page recipe = Page.read("recipes/" + name);
    client = closeLater(new Outsider(server, database));
    client.sql.execute("USE " + database);
    recipe.statements().forEach(client.sql::execute);
    page = recipe.addedTo(Page.read("getting-started"));
    classes = closeLater(page.compile(folder));
  }

  private ConfigurableApplicationContext start(String... arguments) throws IOException {
    Properties properties = page.properties();
    properties.put("spring.datasource.url", server.url(database));
    properties.put("spring.datasource.username", server.user());
    properties.put("spring.datasource.password", server.password());
    properties.put("spring.datasource.hikari.minimum-idle", "0");
    properties.put("spring.autoconfigure.exclude", UNWANTED);
    properties.put("spring.main.web-application-type", page.isWeb() ? "servlet" : "none");
    properties.put("spring.main.banner-mode", "off");
    properties.put("spring.main.register-shutdown-hook", "false");
    properties.put("server.address", "127.0.0.1");
    properties.put("server.port", "0");

    SpringApplication application =
        new SpringApplication(
            new DefaultResourceLoader(classes),
            ClassUtils.resolveClassName("example.ShopApplication", classes));
    application.setDefaultProperties(properties);
    // One of Boot's listeners would reset the logging of all the tests in this JVM.
    application.setListeners(List.of());
    ThreadPoolTaskSchedulerCustomizer setClock = scheduler -> scheduler.setClock(clock);
    application.addInitializers(
        context -> context.getBeanFactory().registerSingleton("setClock", setClock));
    return closeLater(application.run(arguments));
  }

  /** Starts the page's script on a command that works until its input is closed. */
  private Process startScript() throws IOException {
    assumeTrue(
        isMariaDb() && Files.exists(Path.of("/etc/debian_version")),
        "The client comes from Debian's MariaDB packages");
    Path program =
        Programs.fromPackages("usr/bin/mariadb", "mariadb-server-core", "mariadb-client-core");
    String mysql =
        "mysql() { exec '%s' --no-defaults -h%s -P%d -u%s --password='%s' \"$@\"; }\n"
            .formatted(program, server.host(), server.port(), server.user(), server.password());
    Path script =
        Files.writeString(folder.resolve("with-lock"), mysql + page.blocks("bash").get(0));
    // The command can use descriptor 9 only if it has inherited the pipe that keeps the lock.
    String command = "true >&9 && echo working; read line; exit 7";
    Process running =
        Programs.command(program, List.of())
            .command("bash", script.toString(), database + ":maintenance", "sh", "-c", command)
            .start();
    closeLater(running::destroyForcibly);
    assertThat(running.inputReader(UTF_8).readLine()).isEqualTo("working");
    return running;
  }

  /** Gives the answer's status and body. */
  private static Task<String> send(
      ConfigurableApplicationContext node, String method, String path) {
    String port = node.getEnvironment().getProperty("local.server.port");
    HttpRequest request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
            .method(method, HttpRequest.BodyPublishers.noBody())
            .build();
    return inThread(
        () -> {
          HttpResponse<String> answer = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
          return answer.statusCode() + " " + answer.body().strip();
        });
  }

  /** What one of the page's classes logs from now on, on all nodes. */
  private List<String> logOf(String className) {
    List<String> lines = new CopyOnWriteArrayList<>();
    AppenderBase<ILoggingEvent> appender =
        new AppenderBase<>() {
          @Override
          protected void append(ILoggingEvent event) {
            lines.add(event.getFormattedMessage());
          }
        };
    appender.start();
    Logger logger = (Logger) LoggerFactory.getLogger("example." + className);
    logger.setLevel(Level.INFO);
    logger.addAppender(appender);
    return lines;
  }

  private static void awaitMore(List<String> lines, int more) {
    int wanted = lines.size() + more;
    eventually(() -> assertThat(lines).hasSizeGreaterThanOrEqualTo(wanted));
  }

  private void awaitTwoWaiters() {
    eventually(() -> assertThat(outsider.waiting()).hasSize(2));
  }

  private List<String> column(String query) {
    return client.sql.queryForList(query, String.class);
  }

  /** How many statements that start like this are running on the test's database. */
  private int running(String start) {
    return outsider.sql.queryForObject(
        "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = ? AND INFO LIKE ?",
        Integer.class,
        database,
        start + "%");
  }
}
