package io.github.namedlock.transactions;

import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.transactions.Callbacks.afterCommit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits;
import jakarta.persistence.EntityManager;
import jakarta.persistence.PersistenceContext;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.hibernate.FlushMode;
import org.hibernate.Session;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

class JpaTransactionTest extends ServerTest {

  @AutoConfigurationPackage
  static class Accounts {
    @PersistenceContext EntityManager entities;

    EntityManager entities() {
      return entities;
    }

    Account load(int id) {
      return entities.find(Account.class, id);
    }

    @Transactional
    @MysqlNamedLock(value = "counter", timeout = "60", interruptOnLoss = false)
    public void increment(Runnable midway) {
      load(1).total++;
      midway.run();
    }

    @Transactional
    @MysqlNamedLock("account:#{#id}")
    public void deposit(int id, int amount) {
      entities.find(Account.class, id).total += amount;
    }

    @Transactional(propagation = Propagation.REQUIRES_NEW)
    @MysqlNamedLock("counter")
    public void incrementGiven(Account account) {
      account.total++;
    }
  }

  private App node;
  private Accounts accounts;

  private void start(String... properties) {
    outsider.createCounter();
    node = app(Accounts.class).auto("HibernateJpa").with(properties).start();
    accounts = node.get(Accounts.class);
    assertThat(node.get(PlatformTransactionManager.class))
        .isInstanceOf(JpaTransactionManager.class);
  }

  private void incrementElsewhere() {
    inThread(() -> accounts.increment(() -> {})).result();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELAYED_ACQUISITION_AND_HOLD",
        "DELAYED_ACQUISITION_AND_RELEASE_AFTER_TRANSACTION"
      })
  void commitsAreFencedAndNoPooledConnectionKeepsAGuard(String mode) {
    start(
        "spring.jpa.properties.hibernate.connection.handling_mode=" + mode,
        "spring.datasource.hikari.maximum-pool-size=1");
    Long connection = node.jdbc().queryForObject("SELECT CONNECTION_ID()", Long.class);
    Waits.inParallel(
        4, thread -> IntStream.range(0, 10).forEach(i -> accounts.increment(() -> {})));
    assertThatThrownBy(() -> accounts.increment(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(outsider.total()).isEqualTo(40);
    node.locks().acquire("counter", Duration.ZERO).close();
    assertThat(
            node.jdbc()
                .queryForObject(
                    "SELECT CONNECTION_ID() FROM DUAL WHERE @@SESSION.wait_timeout ="
                        + " @@GLOBAL.wait_timeout",
                    Long.class))
        .isEqualTo(connection);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anEntityLoadedBeforeTheLockBecomesCurrentAndStaysManaged(boolean autoCommit) {
    start("spring.datasource.hikari.auto-commit=" + autoCommit);
    node.inView(
        () -> {
          Account account = accounts.load(1);
          accounts.load(2);
          incrementElsewhere();
          outsider.sql.execute("DELETE FROM " + database + ".counter WHERE id = 2");
          accounts.increment(() -> assertThat(accounts.load(2)).isNull());
          incrementElsewhere();
          accounts.incrementGiven(account);
        });
    assertThat(outsider.total()).isEqualTo(4);
  }

  @Test
  void theManualsRequestLosesNoDeposit() {
    start();
    Accounts bank = accounts;
    EntityManager entities = accounts.entities();
    int id = 1;
    Runnable request =
        () -> {
          Account account = entities.find(Account.class, id);
          if (account.total < 1000) {
            bank.deposit(id, 10);
          }
        };
    Waits.inParallel(8, thread -> node.inView(request));
    assertThat(outsider.total()).isEqualTo(80);
  }

  @Test
  void aJdbcManagersCallbackDoesNotCommitTheJpaTransactionAroundIt() {
    start();
    TransactionTemplate onLoan = node.secondManager(node.get(DataSource.class));
    Runnable writer =
        () -> node.locks().run("counter", () -> node.jdbc().update("UPDATE counter SET total = 5"));
    node.transaction()
        .executeWithoutResult(
            status -> {
              onLoan.executeWithoutResult(inner -> afterCommit(writer));
              assertThat(outsider.isFree("counter")).isFalse();
              status.setRollbackOnly();
            });
    assertThat(outsider.total()).isZero();
  }

  @Test
  void insideTheCallersTransactionAnEntityIsRefreshedOrTheLockRefused() {
    start();
    Consumer<TransactionStatus> loadThenLock =
        status -> {
          accounts.load(1);
          incrementElsewhere();
          accounts.increment(() -> {});
        };
    TransactionTemplate transaction = node.transaction();
    assertThatThrownBy(() -> transaction.executeWithoutResult(loadThenLock))
        .hasMessageContaining("REPEATABLE READ");
    transaction.setIsolationLevel(TransactionDefinition.ISOLATION_READ_COMMITTED);
    transaction.executeWithoutResult(loadThenLock);
    assertThat(outsider.total()).isEqualTo(3);
  }

  @Test
  void anEditByAListenerAfterTheFenceIsStillFlushed() {
    start();
    beforeEachCommit(node.transaction(), () -> accounts.load(1).total += 10);
    accounts.increment(() -> {});
    assertThat(outsider.total()).isEqualTo(11);
  }

  @Test
  void aRequestsEntityManagerKeepsItsFlushModeAndItsOpenStream() {
    start();
    node.inView(
        () -> {
          EntityManager entities = accounts.entities();
          try (Stream<Account> all =
              entities.createQuery("from Account", Account.class).getResultStream()) {
            all.forEach(account -> node.locks().run("counter", () -> account.total++));
          }
          accounts.increment(() -> {});
          assertThat(entities.unwrap(Session.class).getHibernateFlushMode())
              .isEqualTo(FlushMode.AUTO);
        });
    assertThat(node.jdbc().queryForList("SELECT total FROM counter", Integer.class))
        .containsExactly(2, 1, 1);
  }

  @Test
  void aFailingFlushIsTranslatedAsItIsWithoutALock() {
    start();
    outsider.sql.execute("ALTER TABLE " + database + ".counter ADD CHECK (total < 1)");
    Throwable unlocked =
        catchThrowable(
            () -> node.transaction().executeWithoutResult(status -> accounts.load(1).total++));
    assertThatThrownBy(() -> accounts.increment(() -> {})).isExactlyInstanceOf(unlocked.getClass());
  }
}
