package io.github.namedlock.datasources;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.alibaba.druid.pool.DruidDataSource;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.datasource.DelegatingDataSource;

/** With {@code removeAbandoned}, Druid takes a connection back and lends it again, still live. */
class DruidTest extends ServerTest {

  /** A pool that takes every idle connection back when the test asks, and not before. */
  private DruidDataSource druid(String filters) throws SQLException {
    DruidDataSource druid = closeLater(new DruidDataSource());
    druid.setUrl(server.url(database));
    druid.setUsername(server.user());
    druid.setPassword(server.password());
    druid.setFilters(filters);
    druid.setRemoveAbandoned(true);
    druid.setRemoveAbandonedTimeoutMillis(0);
    druid.setTimeBetweenEvictionRunsMillis(3_600_000);
    return druid;
  }

  /** With this lease, a lock that the server frees was not freed by {@code wait_timeout}. */
  private App appOn(DataSource dataSource) {
    return app(Counter.class)
        .bean("dataSource", DataSource.class, dataSource)
        .with("namedlock.lease=10m")
        .start();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "stat,wall,slf4j"})
  void aHeldLockTakesNothingFromThePool(String filters) throws SQLException {
    DruidDataSource druid = druid(filters);
    Holder holder = hold(appOn(druid), "a");
    assertThat(druid.getActiveCount()).isZero();
    assertThat(druid.removeAbandoned()).isZero();
    assertThat(outsider.isFree("a")).isFalse();
    assertThat(holder.leave()).isNull();
    assertThat(outsider.isFree("a")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "stat,wall,slf4j"})
  void aLockWhoseConnectionAHiddenPoolTakesBackIsLostAndFreed(String filters) throws SQLException {
    DruidDataSource druid = druid(filters);
    App node =
        appOn(
            new DelegatingDataSource(druid) {
              @Override
              public boolean isWrapperFor(Class<?> type) {
                return false;
              }
            });
    Holder holder = hold(node, "a");
    eventually(() -> assertThat(druid.removeAbandoned()).isPositive());
    await(holder.interrupted);
    assertThat(holder.leave()).isInstanceOf(NamedLockLostException.class);
    eventually(() -> assertThat(outsider.isFree("a")).isTrue());
    node.locks().run("a", () -> assertThat(outsider.isFree("a")).isFalse());
    assertThat(node.jdbc().queryForObject("SELECT @@wait_timeout", Integer.class))
        .isNotEqualTo(600);
  }

  @Test
  void aGuardWhoseConnectionThePoolTakesBackIsFreed() throws SQLException {
    outsider.createCounter();
    DruidDataSource druid = druid("");
    App node = appOn(druid);
    beforeEachCommit(
        node.transaction(),
        () -> {
          assertThat(outsider.isGuardFree("counter")).isFalse();
          assertThat(druid.removeAbandoned()).isPositive();
        });
    assertThatThrownBy(() -> node.get(Counter.class).increment(() -> {}))
        .isInstanceOf(RuntimeException.class);
    eventually(() -> assertThat(outsider.isGuardFree("counter")).isTrue());
    assertThat(outsider.total()).isZero();
  }
}
