package io.github.namedlock.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.jayway.jsonpath.JsonPath;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** Follows docs/operations.md over HTTP, with three nodes of the sample. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RunbookTest {
  private final HttpClient http = HttpClient.newHttpClient();
  private final Server server = Server.start();
  private final String database = server.createDatabase();
  private final Relay relay = new Relay(server.host(), server.port());
  private final List<ConfigurableApplicationContext> nodes = new ArrayList<>();

  @BeforeAll
  void startNodes() {
    for (int i = 0; i < 3; i++) {
      nodes.add(
          SpringApplication.run(
              ShopApplication.class,
              "--spring.application.name=sample-" + i,
              "--server.port=0",
              "--shop.digest.cron=* * * * * *",
              "--shop.invoices.cron=-",
              "--logging.level.root=error",
              "--spring.main.banner-mode=off",
              "--spring.datasource.url=" + server.url(database, relay),
              "--spring.datasource.username=" + server.user(),
              "--spring.datasource.password=" + server.password(),
              "--management.health.db.enabled=false"));
    }
  }

  @AfterAll
  void stopNodes() {
    nodes.forEach(ConfigurableApplicationContext::close);
    relay.close();
    server.execute("DROP DATABASE " + database);
    server.close();
  }

  private String send(int node, String method, String path) {
    URI uri =
        URI.create(
            "http://127.0.0.1:"
                + nodes.get(node).getEnvironment().getProperty("local.server.port")
                + path);
    return http.sendAsync(
            HttpRequest.newBuilder(uri).method(method, HttpRequest.BodyPublishers.noBody()).build(),
            HttpResponse.BodyHandlers.ofString())
        .join()
        .body();
  }

  private List<Object> read(int node, String path, String query) {
    return JsonPath.read(send(node, "GET", "/actuator/" + path), query);
  }

  private List<Object> lastOutcomes() {
    return IntStream.range(0, 3)
        .boxed()
        .flatMap(node -> read(node, "namedlocks", "$.jobs[*].lastOutcome").stream())
        .toList();
  }

  private static void eventually(org.awaitility.core.ThrowingRunnable assertion) {
    await().atMost(Duration.ofSeconds(30)).untilAsserted(assertion);
  }

  @Test
  void theRunbookTellsTheOutcomesApartAndFindsTheHolder() {
    eventually(
        () ->
            assertThat(lastOutcomes()).containsExactlyInAnyOrder("RAN", "ELSEWHERE", "ELSEWHERE"));

    String subscribers =
        IntStream.range(0, 120)
            .mapToObj(i -> "('guest" + i + "')")
            .collect(Collectors.joining(","));
    server.execute("INSERT INTO " + database + ".subscriber VALUES " + subscribers);
    eventually(() -> assertThat(lastOutcomes()).contains("STILL_RUNNING"));
    // That outcome can come before the long run has read its subscribers.
    JdbcTemplate jdbc = nodes.get(0).getBean(JdbcTemplate.class);
    TransactionTemplate uncommitted =
        new TransactionTemplate(nodes.get(0).getBean(PlatformTransactionManager.class));
    uncommitted.setIsolationLevel(TransactionDefinition.ISOLATION_READ_UNCOMMITTED);
    eventually(
        () ->
            uncommitted.executeWithoutResult(
                status ->
                    assertThat(jdbc.queryForList("SELECT address FROM mail", String.class))
                        .contains("guest0")));
    server.execute("DELETE FROM " + database + ".subscriber");
    String holder = (String) read(0, "namedlocks/digest", "$..holder.node").get(0);
    int node = Integer.parseInt(holder.replaceAll("sample-(\\d)@.*", "$1"));
    assertThat(read(node, "namedlocks", "$.jobs[*].running")).containsExactly(true);
    assertThat(read(node, "namedlocks", "$.locks[?(@.name == '" + database + ":digest')].thread"))
        .singleElement()
        .asString()
        .startsWith("scheduling-");
    assertThat(read((node + 1) % 3, "namedlocks", "$.locks[*]")).isEmpty();

    relay.set(Relay.Mode.REFUSE);
    relay.cut();
    eventually(() -> assertThat(lastOutcomes()).containsOnly("UNAVAILABLE"));
    assertThat(read(0, "health", "$..namedlock.status")).containsExactly("DOWN");
    assertThat(
            send(0, "GET", "/actuator/health/liveness")
                + send(0, "GET", "/actuator/health/readiness"))
        .contains("UP")
        .doesNotContain("DOWN");
    eventually(
        () ->
            assertThat(send(0, "GET", "/actuator/prometheus"))
                .containsPattern(
                    "namedlock_job_runs_total\\{manual=\"false\",outcome=\"unavailable\",task=\"digest.send\"}"
                        + " [1-9]"));
    relay.set(Relay.Mode.PASS);
    eventually(() -> assertThat(lastOutcomes()).contains("RAN"));
  }

  @Test
  void stockIsNeverOversold() {
    List<CompletableFuture<String>> answers =
        IntStream.range(0, 30)
            .mapToObj(
                i ->
                    CompletableFuture.supplyAsync(
                        () -> send(i % 3, "POST", "/stock/1/reservations"),
                        work -> new Thread(work).start()))
            .toList();
    assertThat(answers.stream().map(CompletableFuture::join))
        .containsOnly("true", "false")
        .filteredOn("true"::equals)
        .hasSize(20);
  }
}
