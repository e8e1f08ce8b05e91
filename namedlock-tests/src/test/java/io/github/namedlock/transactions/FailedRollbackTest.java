package io.github.namedlock.transactions;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Rewrite;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.transactions.JpaTransactionTest.Accounts;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * The server refuses a rollback, and the connection lives on. What is pending on it must not be
 * committed by a clean-up or by its next user, who must not read from its snapshot either.
 */
class FailedRollbackTest extends ServerTest {

  private final AtomicBoolean failing = new AtomicBoolean(true);

  private App node(Class<?> bean, String failingStatements) {
    outsider.createCounter();
    Relay relay = relay();
    closeLater(new Rewrite(relay, failingStatements, "NO SQL", failing::get));
    return app(relay, bean).with("spring.datasource.hikari.maximum-pool-size=1");
  }

  private App jpaNode(String failingStatements) {
    failing.set(false);
    App node = node(Accounts.class, failingStatements).auto("HibernateJpa").start();
    failing.set(true);
    return node;
  }

  private void incrementFourTimesElsewhere() {
    Counter other = app(Counter.class).start().get(Counter.class);
    inThread(() -> IntStream.range(0, 4).forEach(i -> other.increment(() -> {}))).result();
  }

  /** A pool may learn that a connection was destroyed only by lending it once more. */
  private void succeed(Runnable work) {
    failing.set(false);
    eventually(() -> assertThat(catchThrowable(work::run)).isNull());
  }

  @ParameterizedTest
  @ValueSource(strings = {"a bean", "no bean", "without synchronization"})
  void aRefusedCommitStaysRefused(String manager) {
    App node = node(Counter.class, "ROLLBACK").start();
    JdbcTransactionManager chosen =
        manager.equals("no bean")
            ? new JdbcTransactionManager(node.get(DataSource.class))
            : node.get(JdbcTransactionManager.class);
    if (manager.equals("without synchronization")) {
      chosen.setTransactionSynchronization(JdbcTransactionManager.SYNCHRONIZATION_NEVER);
    }
    NamedLocks locks = node.locks();

    Throwable failure =
        catchThrowable(
            () ->
                locks.run(
                    "counter",
                    LockOptions.defaults().withInterruptOnLoss(false),
                    () ->
                        new TransactionTemplate(chosen)
                            .executeWithoutResult(
                                status -> {
                                  int total = locks.call("counter", node.get(Counter.class)::read);
                                  outsider.killHolder("counter");
                                  incrementFourTimesElsewhere();
                                  node.jdbc()
                                      .update(
                                          "UPDATE counter SET total = ? WHERE id = 1", total + 1);
                                })));

    assertThat(failure).isNotNull();
    assertThat(outsider.total()).isEqualTo(4);
  }

  @Test
  void aRefusedJpaCommitIsNotLeftToTheNextUser() {
    Accounts accounts = jpaNode("ROLLBACK").get(Accounts.class);

    assertThat(catchThrowable(() -> accounts.increment(() -> outsider.killHolder("counter"))))
        .isNotNull();
    succeed(() -> accounts.deposit(2, 1));

    assertThat(outsider.total()).isZero();
  }

  @Test
  void aFailedJpaCommitIsNotLeftToTheNextUser() {
    Accounts accounts = jpaNode("COMMIT|ROLLBACK").get(Accounts.class);

    assertThat(catchThrowable(() -> accounts.increment(() -> {}))).isNotNull();
    succeed(() -> accounts.deposit(2, 1));

    assertThat(outsider.total()).isZero();
  }

  @Test
  void aTransactionWithNoLockDoesNotLeaveItsSnapshotToTheNextHolder() {
    App node = jpaNode("ROLLBACK");
    Accounts accounts = node.get(Accounts.class);
    assertThat(
            catchThrowable(
                () ->
                    node.inTransaction(
                        () -> {
                          accounts.load(1);
                          throw new IllegalStateException("as the test wants");
                        })))
        .isNotNull();
    incrementFourTimesElsewhere();

    succeed(() -> accounts.increment(() -> {}));

    assertThat(outsider.total()).isEqualTo(5);
  }
}
