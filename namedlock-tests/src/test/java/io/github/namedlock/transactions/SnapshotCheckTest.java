package io.github.namedlock.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Rewrite;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.Relay;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** The check for a snapshot, through the drivers, pools and proxies that can be in its way. */
class SnapshotCheckTest extends ServerTest {

  @BeforeEach
  void createCounter() {
    outsider.createCounter();
  }

  private void assertRefusedOnlyAfter(App node, Runnable touch) {
    Counter counter = node.get(Counter.class);
    node.inTransaction(() -> counter.increment(() -> {}));
    assertThatThrownBy(
            () ->
                node.inTransaction(
                    () -> {
                      touch.run();
                      counter.increment(() -> {});
                    }))
        .isInstanceOf(NamedLockStaleReadException.class);
    node.inTransaction(() -> counter.increment(() -> {}));
    assertThat(outsider.total()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({
    "mysql, com.zaxxer.hikari.HikariDataSource",
    "mysql:loadbalance, com.zaxxer.hikari.HikariDataSource",
    "mysql:replication, com.zaxxer.hikari.HikariDataSource",
    "mysql, org.apache.commons.dbcp2.BasicDataSource",
    "mysql, org.apache.tomcat.jdbc.pool.DataSource",
    "mariadb, com.zaxxer.hikari.HikariDataSource",
    "mariadb:sequential, org.apache.commons.dbcp2.BasicDataSource"
  })
  void eachDriverAndPoolTellsWhetherATableWasTouched(String scheme, String pool) {
    String url =
        "jdbc:%s://%2$s,%2$s/%3$s?allowPublicKeyRetrieval=true"
            .formatted(scheme, server.host() + ":" + server.port(), database);
    App node = app(Counter.class).on(server, url).with("spring.datasource.type=" + pool).start();
    assertRefusedOnlyAfter(node, node.get(Counter.class)::read);
  }

  @Test
  void aProxyThatAnswersSetTransactionItselfHidesNothing() {
    Relay relay = relay();
    closeLater(new Rewrite(relay, "SET TRANSACTION.*", "DO 0"));
    App node = app(relay, Counter.class).start();
    assertRefusedOnlyAfter(
        node,
        () -> {
          node.get(Counter.class).read();
          // The server itself would refuse this now.
          node.jdbc().execute("SET TRANSACTION READ WRITE");
        });
  }

  @Test
  void aConnectionThatHidesItsDriverIsRefusedUnlessItIsReadCommitted() {
    MethodInterceptor hide =
        call ->
            switch (call.getMethod().getName()) {
              case "isWrapperFor" -> false;
              case "unwrap" -> throw new SQLException("not a wrapper");
              default -> call.proceed();
            };
    DataSource opaque =
        new DriverManagerDataSource(server.url(database), server.user(), server.password()) {
          @Override
          public Connection getConnection() throws SQLException {
            ProxyFactory proxy = new ProxyFactory(Connection.class, hide);
            proxy.setTarget(super.getConnection());
            return (Connection) proxy.getProxy();
          }
        };
    App node = app(Counter.class).bean("dataSource", DataSource.class, opaque).start();
    Runnable increment = () -> node.get(Counter.class).increment(() -> {});
    assertThatThrownBy(() -> node.inTransaction(increment))
        .isInstanceOf(NamedLockUnavailableException.class)
        .cause()
        .hasMessageContainingAll("Connector/J", "READ COMMITTED");
    node.inReadCommitted(increment);
    increment.run();
    assertThat(outsider.total()).isEqualTo(2);
  }
}
