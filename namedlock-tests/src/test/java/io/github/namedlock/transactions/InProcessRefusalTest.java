package io.github.namedlock.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.transactions.ReadCommittedTest.Checkout;
import java.util.UUID;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;

/** On H2, {@code in-process} mode refuses the calls that MySQL would. */
@Tag("any-server")
class InProcessRefusalTest {

  @AutoConfigurationPackage
  static class Entities {}

  private static App start(boolean jpa, String... properties) {
    String name = "h2_" + Integer.toHexString(UUID.randomUUID().hashCode());
    App node =
        new App(Counter.class, Checkout.class, Entities.class)
            .auto(jpa ? "HibernateJpa" : "Transaction")
            .with(
                "namedlock.mode=in-process",
                "namedlock.prefix=" + name,
                "spring.datasource.url=jdbc:h2:mem:" + name,
                "spring.jpa.hibernate.ddl-auto=none")
            .with(properties)
            .start();
    node.jdbc().execute("CREATE TABLE counter (id INT PRIMARY KEY, total INT) AS SELECT 1, 0");
    return node;
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTransactionThatHasReadIsRefusedAndOneThatHasNotIsNot(boolean jpa) {
    try (App node = start(jpa)) {
      Counter counter = node.get(Counter.class);
      assertThatThrownBy(() -> node.get(Checkout.class).placeOrder(() -> {}))
          .isInstanceOf(NamedLockStaleReadException.class)
          .hasMessageContaining("Checkout.placeOrder");
      node.inTransaction(
          () -> {
            counter.increment(() -> {});
            counter.increment(() -> {});
          });
      node.inTransaction(
          () -> {
            counter.read();
            node.inNewTransaction(() -> counter.increment(() -> {}));
          });
      assertThat(counter.read()).isEqualTo(3);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theOneLineWorksAsItDoesOnMysql(boolean jpa) {
    try (App node = start(jpa, ReadCommittedTest.ONE_LINE)) {
      node.get(Checkout.class).placeOrder(() -> {});
      assertThatThrownBy(node.get(Checkout.class)::placeOrderRepeatably)
          .isInstanceOf(NamedLockStaleReadException.class);
      assertThat(node.get(Counter.class).read()).isOne();
    }
  }

  @Test
  void thePoolCanStillBeInjectedByItsClass() {
    try (App node = start(false, "spring.datasource.hikari.maximum-pool-size=4")) {
      assertThat(node.get(HikariDataSource.class).getMaximumPoolSize()).isEqualTo(4);
    }
  }
}
