package io.github.namedlock.datasources;

import static io.github.namedlock.support.Waits.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.Outsider;
import io.github.namedlock.support.Rewrite;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.OwnServer;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.support.TransactionTemplate;

/** One URL that can lead to either of two servers. */
@Execution(ExecutionMode.SAME_THREAD)
class TwoServersTest extends ServerTest {
  private static OwnServer first;
  private static OwnServer second;

  private Outsider onSecond;

  @BeforeAll
  static void startServers() {
    first = OwnServer.start();
    second = OwnServer.start();
  }

  @AfterAll
  static void stopServers() {
    first.close();
    second.close();
  }

  @Override
  protected Server server() {
    return first;
  }

  @BeforeEach
  void createDatabaseOnSecond() {
    second.execute("CREATE DATABASE " + database);
    onSecond = closeLater(new Outsider(second, database));
  }

  private void makeReadOnly(Server server) {
    server.execute("SET GLOBAL read_only = ON");
    closeLater(() -> server.execute("SET GLOBAL read_only = OFF"));
  }

  private static String address(Server server) {
    return server.host() + ":" + server.port();
  }

  private static String url(String scheme, String database, String... addresses) {
    return "jdbc:%s://%s/%s?allowPublicKeyRetrieval=true"
        .formatted(scheme, String.join(",", addresses), database);
  }

  private String bothHosts(String scheme) {
    return url(scheme, database, address(first), address(second));
  }

  @ParameterizedTest
  @CsvSource({
    "mysql, com.zaxxer.hikari.HikariDataSource",
    "mysql:loadbalance, com.zaxxer.hikari.HikariDataSource",
    "mysql, org.apache.commons.dbcp2.BasicDataSource",
    "mariadb, com.zaxxer.hikari.HikariDataSource",
    "mariadb:sequential, com.zaxxer.hikari.HikariDataSource",
    "mariadb:replication, org.apache.tomcat.jdbc.pool.DataSource"
  })
  void locksMoveToTheWritableHostWhenTheFirstTurnsReadOnly(String scheme, String pool) {
    String firstHostFirst =
        "&ha.loadBalanceStrategy=serverAffinity&serverAffinityOrder=" + address(first);
    String url = bothHosts(scheme) + (scheme.endsWith("loadbalance") ? firstHostFirst : "");
    App node = app().on(first, url).with("spring.datasource.type=" + pool).start();
    Holder holder = hold(node, "a");
    assertThat(outsider.isFree("a")).isFalse();
    makeReadOnly(first);
    await(holder.interrupted);
    assertThat(holder.leave()).isInstanceOf(NamedLockLostException.class);
    node.locks().run("a", () -> assertThat(onSecond.isFree("a")).isFalse());
  }

  @ParameterizedTest
  @ValueSource(strings = {"mysql", "mariadb"})
  void theWritableHostGetsThePoolsPropertiesAndTheSamePrefix(String scheme) {
    makeReadOnly(first);
    Relay down = relay();
    down.set(Relay.Mode.REFUSE);
    Relay toSecond = closeLater(new Relay(second.host(), second.port()));
    Rewrite property = new Rewrite(toSecond, "lock_wait_timeout=77", "$0");
    String[] hosts = {address(first), "127.0.0.1:" + down.port(), "127.0.0.1:" + toSecond.port()};
    String properties = "spring.datasource.hikari.data-source-properties.";
    app()
        .on(first, url(scheme, "", hosts))
        .with(
            "spring.datasource.hikari.catalog=" + database,
            properties + (scheme.equals("mysql") ? "sslMode=DISABLED" : "sslMode=disable"),
            properties + "sessionVariables=lock_wait_timeout=77")
        .start()
        .locks()
        .run("a", () -> assertThat(onSecond.isFree("a")).isFalse());
    assertThat(property.matches()).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {"mysql", "mariadb"})
  void hostsThatAreAllReadOnlyAreRefused(String scheme) {
    makeReadOnly(first);
    makeReadOnly(second);
    assertThatThrownBy(app(Counter.class).on(first, bothHosts(scheme))::start)
        .isInstanceOf(InvalidLockException.class)
        .hasMessageContaining("read-only");
  }

  @Test
  void aHostThatIsDownMayBeTheWritableOneSoItIsWaitedFor() {
    makeReadOnly(first);
    Relay toSecond = closeLater(new Relay(second.host(), second.port()));
    toSecond.set(Relay.Mode.REFUSE);
    String url = url("mysql", database, address(first), "127.0.0.1:" + toSecond.port());
    App node = app(Counter.class).on(first, url).start();
    assertThatThrownBy(() -> node.locks().acquire("a", Duration.ZERO))
        .isInstanceOf(NamedLockUnavailableException.class);
    toSecond.set(Relay.Mode.PASS);
    node.locks().run("a", () -> assertThat(onSecond.isFree("a")).isFalse());
  }

  /** Connections that all report one URL, as behind a DNS name or a load balancer. */
  private DataSource sameUrl(Supplier<Server> target) {
    return new DriverManagerDataSource("jdbc:mysql:///" + database) {
      @Override
      protected Connection getConnectionFromDriverManager(String url, Properties unused)
          throws SQLException {
        Server to = target.get();
        Properties properties = new Properties();
        properties.setProperty("user", to.user());
        properties.setProperty("password", to.password());
        properties.setProperty("allowPublicKeyRetrieval", "true");
        properties.setProperty("host", to.host());
        properties.setProperty("port", Integer.toString(to.port()));
        return super.getConnectionFromDriverManager(url, properties);
      }
    };
  }

  /** Whether a commit under lock "a" holds its guard, as a server's outsider sees it. */
  private static boolean isGuarded(App node, TransactionTemplate transaction, Outsider outsider) {
    AtomicBoolean guarded = new AtomicBoolean();
    beforeEachCommit(transaction, () -> guarded.set(!outsider.isGuardFree("a")));
    node.locks().run("a", () -> transaction.executeWithoutResult(status -> {}));
    return guarded.get();
  }

  @Test
  void twoManagersWithEqualUrlsAreEachAskedForTheirServer() {
    App node = app().bean("dataSource", DataSource.class, sameUrl(() -> first)).start();
    TransactionTemplate elsewhere = node.secondManager(sameUrl(() -> second));
    assertThat(isGuarded(node, node.transaction(), outsider)).isTrue();
    assertThat(isGuarded(node, elsewhere, onSecond)).isFalse();
    assertThat(isGuarded(node, node.transaction(), outsider)).isTrue();
  }

  @Test
  void anotherServerIsAskedAgainOnceTheLocksHaveANewSession() {
    AtomicReference<Server> locksOn = new AtomicReference<>(first);
    App node = app().bean("dataSource", DataSource.class, sameUrl(locksOn::get)).start();
    TransactionTemplate transaction = node.secondManager(sameUrl(() -> second));
    assertThat(isGuarded(node, transaction, onSecond)).isFalse();
    Holder holder = hold(node, "b");
    locksOn.set(second);
    outsider.killHolder("b");
    await(holder.interrupted);
    assertThat(isGuarded(node, transaction, onSecond)).isTrue();
  }

  @Test
  void aTransactionThatHasFailedOverWithoutTheLocksCannotCommit() {
    AtomicReference<Server> target = new AtomicReference<>(first);
    outsider.createCounter();
    onSecond.createCounter();
    App node =
        app(Counter.class).bean("dataSource", DataSource.class, sameUrl(target::get)).start();
    Counter counter = node.get(Counter.class);
    counter.increment(() -> {});
    target.set(second);
    assertThatThrownBy(() -> counter.incrementUndisturbed(() -> {}))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(onSecond.total()).isZero();
  }
}
