package io.github.namedlock.transactions;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import jakarta.persistence.EntityManager;
import jakarta.persistence.PersistenceContext;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Many requests that each read a row and then wait for one lock, with open-in-view. */
@Isolated
@Tag("any-boot")
class BurstTest extends ServerTest {

  @EnableAutoConfiguration
  static class Accounts {
    @Transactional
    @MysqlNamedLock(value = "counter", timeout = "120")
    public int increment(Account account) {
      return ++account.total;
    }
  }

  @RestController
  static class Controller {
    @PersistenceContext EntityManager entities;
    private final Accounts accounts;

    Controller(Accounts accounts) {
      this.accounts = accounts;
    }

    @GetMapping("/")
    String increment() {
      return String.valueOf(accounts.increment(entities.find(Account.class, 1)));
    }
  }

  /** Boot's defaults, less the libraries that are on the classpath for other tests. */
  private ConfigurableApplicationContext start(int poolSize) {
    String boot3 = "org.springframework.boot.autoconfigure.";
    return new SpringApplicationBuilder(Accounts.class, Controller.class)
        .properties(
            "server.address=127.0.0.1",
            "server.port=0",
            "spring.datasource.url=" + server.url(database),
            "spring.datasource.username=" + server.user(),
            "spring.datasource.password=" + server.password(),
            "spring.datasource.hikari.maximum-pool-size=" + poolSize,
            "spring.flyway.enabled=false",
            "spring.autoconfigure.exclude="
                + (boot3 + "r2dbc.R2dbcAutoConfiguration,")
                + (boot3 + "security.servlet.SecurityAutoConfiguration"))
        .run();
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 10})
  void allSucceedBecauseWaitersHoldNoConnection(int poolSize) {
    outsider.createCounter();
    ConfigurableApplicationContext node = closeLater(start(poolSize));
    String port = node.getEnvironment().getProperty("local.server.port");
    HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port)).build();
    HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    outsider.take("counter");
    List<CompletableFuture<HttpResponse<String>>> responses =
        Stream.generate(() -> client.sendAsync(request, HttpResponse.BodyHandlers.ofString()))
            .limit(300)
            .toList();
    // All of Tomcat's threads.
    eventually(() -> assertThat(App.waiters(node.getBean(NamedLocks.class))).isEqualTo(200));
    assertThat(node.getBean(HikariDataSource.class).getHikariPoolMXBean().getActiveConnections())
        .isZero();
    outsider.release("counter");
    assertThat(responses.stream().map(CompletableFuture::join))
        .allMatch(response -> response.statusCode() == 200)
        .map(HttpResponse::body)
        .doesNotHaveDuplicates();
    assertThat(outsider.total()).isEqualTo(300);
  }
}
