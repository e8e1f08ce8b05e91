package io.github.namedlock.datasources;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.Server;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.boot.testcontainers.service.connection.ServiceConnection;
import org.springframework.context.annotation.Bean;
import org.testcontainers.containers.JdbcDatabaseContainer;

/** Connection details that come from a bean and not from properties. */
class ServiceConnectionTest extends ServerTest {

  /** Points Boot's Testcontainers support at the test server, so that no Docker is needed. */
  static class Running extends JdbcDatabaseContainer<Running> {
    private final Server server;
    private final String url;

    Running(Server server, String url) {
      super(CompletableFuture.completedFuture("mysql:8.4"));
      this.server = server;
      this.url = url;
    }

    @Override
    public void start() {}

    @Override
    public void stop() {}

    @Override
    public String getDockerImageName() {
      return "mysql:8.4";
    }

    @Override
    public String getDriverClassName() {
      return "com.mysql.cj.jdbc.Driver";
    }

    @Override
    public String getJdbcUrl() {
      return url;
    }

    @Override
    public String getUsername() {
      return server.user();
    }

    @Override
    public String getPassword() {
      return server.password();
    }

    @Override
    protected String getTestQueryString() {
      return "SELECT 1";
    }
  }

  static class Containers {
    @Bean
    @ServiceConnection
    Running mysql(@Value("${real.url}") String url) {
      return new Running(SHARED, url);
    }
  }

  @Test
  void locksFollowTheServiceConnection() {
    App node =
        app(Containers.class)
            .auto("ServiceConnection")
            .with("real.url=" + server.url(database), "spring.datasource.url=jdbc:h2:mem:")
            .start();
    assertThat(node.get(JdbcConnectionDetails.class).getJdbcUrl()).contains(database);
    node.locks().run("a", () -> assertThat(outsider.isFree("a")).isFalse());
  }
}
