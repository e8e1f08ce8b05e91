package io.github.namedlock.transactions;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.zaxxer.hikari.HikariDataSource;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Outsider;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.OwnServer;
import io.github.namedlock.testkit.Server;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Inside a transaction, MariaDB's idle timeouts take the place of {@code wait_timeout}. */
@Tag("any-boot")
class IdleTimeoutTest extends ServerTest {

  @BeforeEach
  void needsMariaDb() {
    assumeTrue(isMariaDb(), "variables that only MariaDB has");
    outsider.createCounter();
  }

  private App appWithOneConnection() {
    return app(Counter.class)
        .with("namedlock.lease=3s", "spring.datasource.hikari.maximum-pool-size=1");
  }

  @ParameterizedTest
  @CsvSource({
    "idle_transaction_timeout, UPDATE counter SET total = 9",
    "idle_transaction_timeout, SELECT * FROM counter",
    "idle_write_transaction_timeout, UPDATE counter SET total = 9",
    "idle_readonly_transaction_timeout, SELECT * FROM counter"
  })
  void aFrozenCommitterLetsGoDespiteItsSessionsTimeout(String variable, String work) {
    App node = appWithOneConnection().start();
    node.get(Counter.class).increment(() -> {});
    node.jdbc().execute("SET " + variable + " = 3600");
    assertFrozenCommitterLetsGo(node, outsider, work);
  }

  @Test
  void aFrozenCommitterLetsGoDespiteAGlobalTimeoutThatIsSetLater() {
    Server own = closeLater(OwnServer.start());
    String name = own.createDatabase();
    Outsider onOwn = closeLater(new Outsider(own, name));
    onOwn.createCounter();
    App node = appWithOneConnection().on(own, own.url(name)).start();
    node.get(Counter.class).increment(() -> {});
    own.execute("SET GLOBAL idle_transaction_timeout = 3600");
    node.get(HikariDataSource.class).getHikariPoolMXBean().softEvictConnections();
    assertThat(node.jdbc().queryForObject("SELECT @@idle_transaction_timeout", Integer.class))
        .isEqualTo(3600);
    assertFrozenCommitterLetsGo(node, onOwn, "UPDATE counter SET total = 9");
  }

  private static void assertFrozenCommitterLetsGo(App node, Outsider outsider, String work) {
    AtomicBoolean letGo = new AtomicBoolean();
    beforeEachCommit(
        node.transaction(),
        () -> {
          assertThat(outsider.isGuardFree("counter")).isFalse();
          eventually(() -> assertThat(outsider.isGuardFree("counter")).isTrue());
          letGo.set(true);
        });
    assertThatThrownBy(
            () ->
                node.locks()
                    .run("counter", () -> node.inTransaction(() -> node.jdbc().execute(work))))
        .isInstanceOf(RuntimeException.class);
    assertThat(letGo).as("the server freed the guard").isTrue();
    assertThat(outsider.total()).isOne();
  }

  @Test
  void aCommitLeavesTheTimeoutsAsTheyWere() {
    App node = appWithOneConnection().start();
    node.jdbc()
        .execute(
            "SET wait_timeout = 100, idle_transaction_timeout = 200,"
                + " idle_write_transaction_timeout = 300, idle_readonly_transaction_timeout = 400");
    node.get(Counter.class).increment(() -> {});
    assertThat(
            node.jdbc()
                .queryForObject(
                    "SELECT CONCAT_WS(' ', @@wait_timeout, @@idle_transaction_timeout,"
                        + " @@idle_write_transaction_timeout, @@idle_readonly_transaction_timeout)",
                    String.class))
        .isEqualTo("100 200 300 400");
  }
}
