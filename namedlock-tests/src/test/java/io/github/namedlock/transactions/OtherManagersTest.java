package io.github.namedlock.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.asyncer.r2dbc.mysql.MySqlConnectionConfiguration;
import io.asyncer.r2dbc.mysql.MySqlConnectionFactory;
import io.asyncer.r2dbc.mysql.constant.SslMode;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import io.r2dbc.spi.ConnectionFactory;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.DependsOn;
import org.springframework.context.annotation.Primary;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Managers beside the application's one JDBC or JPA manager. */
class OtherManagersTest extends ServerTest {

  @BeforeEach
  void createTable() {
    outsider.createCounter();
  }

  private JdbcTransactionManager separateManager() {
    return new JdbcTransactionManager(
        new DriverManagerDataSource(server.url(database), server.user(), server.password()));
  }

  static class MainManager {
    @Bean
    @Primary
    PlatformTransactionManager main(DataSource dataSource) {
      return new JdbcTransactionManager(dataSource);
    }
  }

  static class Audited {
    @Transactional(transactionManager = "audit", propagation = Propagation.REQUIRES_NEW)
    @MysqlNamedLock("counter")
    public void run(Runnable body) {
      body.run();
    }
  }

  @Test
  void requiresNewOfOneManagerDoesNotExcuseAnothersTransaction() {
    App node =
        app(Counter.class, MainManager.class, Audited.class)
            .bean("audit", JdbcTransactionManager.class, separateManager())
            .start();
    Counter counter = node.get(Counter.class);
    assertThatThrownBy(
            () ->
                node.inTransaction(
                    () -> {
                      counter.read();
                      node.get(Audited.class).run(() -> counter.increment(() -> {}));
                    }))
        .isInstanceOf(NamedLockStaleReadException.class);
    node.inTransaction(() -> node.get(Audited.class).run(() -> counter.increment(() -> {})));
    assertThat(outsider.total()).isOne();
  }

  /** The managers in the chain are no beans, so only the chain itself can be fenced. */
  static class Chain {
    @Bean
    @SuppressWarnings("deprecation")
    PlatformTransactionManager chain(DataSource dataSource) {
      return new org.springframework.data.transaction.ChainedTransactionManager(
          new JdbcTransactionManager(dataSource));
    }
  }

  @Test
  void aChainedManagerIsCheckedBeforeItsCommitAndKeepsLocks() {
    App node = app(Counter.class, Chain.class).start();
    Counter counter = node.get(Counter.class);
    assertThatThrownBy(() -> counter.incrementUndisturbed(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class)
        .hasMessageContaining("rolled back");
    assertThat(outsider.total()).isZero();
    node.inTransaction(
        () -> {
          counter.increment(() -> {});
          assertThat(outsider.isFree("counter")).isFalse();
        });
    assertThat(outsider.isFree("counter")).isTrue();
    assertThatThrownBy(
            () ->
                node.inTransaction(
                    () -> {
                      counter.read();
                      counter.increment(() -> {});
                    }))
        .isInstanceOf(NamedLockStaleReadException.class);
    assertThat(outsider.total()).isOne();
  }

  static class ReactiveCounter {
    @Transactional("r2dbc")
    @MysqlNamedLock("counter")
    public Mono<Void> increment(DatabaseClient client, Runnable midway) {
      return client
          .sql("UPDATE counter SET total = total + 1 WHERE id = 1")
          .then()
          .then(Mono.<Void>fromRunnable(midway).subscribeOn(Schedulers.boundedElastic()));
    }
  }

  private ConnectionFactory r2dbc() {
    return MySqlConnectionFactory.from(
        MySqlConnectionConfiguration.builder()
            .host(server.host())
            .port(server.port())
            .user(server.user())
            .password(server.password())
            .database(database)
            .sslMode(isMariaDb() ? SslMode.DISABLED : SslMode.PREFERRED)
            .build());
  }

  private App withR2dbc(ConnectionFactory factory, Class<?>... beans) {
    return app(beans)
        .bean("r2dbc", R2dbcTransactionManager.class, new R2dbcTransactionManager(factory));
  }

  @Test
  void anR2dbcTransactionIsCheckedBeforeItsCommit() {
    ConnectionFactory factory = r2dbc();
    DatabaseClient client = DatabaseClient.create(factory);
    ReactiveCounter counter =
        withR2dbc(factory, ReactiveCounter.class).start().get(ReactiveCounter.class);
    counter.increment(client, () -> {}).block();
    assertThatThrownBy(
            () -> counter.increment(client, () -> outsider.killHolder("counter")).block())
        .isInstanceOf(NamedLockLostException.class);
    counter.increment(client, () -> {}).block();
    assertThat(outsider.total()).isEqualTo(2);
  }

  @Test
  void anR2dbcManagerIsLeftAloneWhereNoPublisherIsLocked() {
    assertThat(withR2dbc(r2dbc()).start().context.getBean("r2dbc"))
        .isExactlyInstanceOf(R2dbcTransactionManager.class);
  }

  static class HiddenType {
    @Bean
    @DependsOn("r2dbc")
    Object hidden() {
      return new ReactiveCounter();
    }
  }

  @Test
  void startUpStopsIfAnR2dbcManagerCouldNotBeFenced() {
    assertThatThrownBy(withR2dbc(r2dbc(), HiddenType.class)::start)
        .hasStackTraceContaining("the commits of 'r2dbc' would not be checked");
  }
}
