package io.github.namedlock.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionTimedOutException;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Work in another manager's transaction can still write in the transaction around that one. */
class TwoManagersTest extends ServerTest {
  private App node;
  private Counter counter;
  private TransactionTemplate other;

  @BeforeEach
  void startNode() {
    outsider.createCounter();
    node = app(Counter.class).start();
    counter = node.get(Counter.class);
    other =
        new TransactionTemplate(
            new JdbcTransactionManager(
                new DriverManagerDataSource(
                    server.url(database), server.user(), server.password())));
  }

  private void inOuterTransaction(Runnable work) {
    node.transaction().executeWithoutResult(status -> work.run());
  }

  private void incrementInOtherTransaction() {
    other.executeWithoutResult(status -> counter.increment(() -> {}));
  }

  @Test
  void aLockOutlivesTheOuterTransaction() {
    inOuterTransaction(
        () -> {
          incrementInOtherTransaction();
          assertThat(outsider.total()).isZero();
          assertThat(outsider.isFree("counter")).isFalse();
        });
    assertThat(outsider.total()).isOne();
    assertThat(outsider.isFree("counter")).isTrue();
  }

  @Test
  void theOuterTransactionIsFenced() {
    assertThatThrownBy(
            () ->
                inOuterTransaction(
                    () -> {
                      incrementInOtherTransaction();
                      outsider.killHolder("counter");
                    }))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(outsider.total()).isZero();
  }

  /** Spring tells its listeners of the first, but not of the second. */
  static List<RuntimeException> vetoes() {
    return List.of(new IllegalStateException(), new TransactionTimedOutException("late"));
  }

  @ParameterizedTest
  @MethodSource("vetoes")
  void aCommitThatACallbackRefusesReleasesTheLock(RuntimeException veto) {
    assertThatThrownBy(
            () ->
                inOuterTransaction(
                    () -> {
                      incrementInOtherTransaction();
                      TransactionSynchronizationManager.registerSynchronization(
                          new TransactionSynchronization() {
                            @Override
                            public void beforeCommit(boolean readOnly) {
                              throw veto;
                            }
                          });
                    }))
        .isSameAs(veto);
    assertThat(outsider.isFree("counter")).isTrue();
  }

  @Test
  void aSuspendedTransactionKeepsNoLock() {
    TransactionTemplate apart = node.transaction();
    apart.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
    inOuterTransaction(
        () -> {
          apart.executeWithoutResult(status -> incrementInOtherTransaction());
          assertThat(outsider.total()).isOne();
          assertThat(outsider.isFree("counter")).isTrue();
        });
  }
}
