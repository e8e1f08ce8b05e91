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
import org.springframework.transaction.TransactionTimedOutException;
import org.springframework.transaction.UnexpectedRollbackException;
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
        node.secondManager(
            new DriverManagerDataSource(server.url(database), server.user(), server.password()));
  }

  private void incrementInOtherTransaction() {
    other.executeWithoutResult(status -> counter.increment(() -> {}));
  }

  @Test
  void aLockOutlivesTheOuterTransaction() {
    node.inTransaction(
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
                node.inTransaction(
                    () -> {
                      incrementInOtherTransaction();
                      outsider.killHolder("counter");
                    }))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(outsider.total()).isZero();
  }

  /** Spring rolls back after the first alone, and tells no listener of the last. */
  static List<RuntimeException> vetoes() {
    return List.of(
        new IllegalStateException(),
        new UnexpectedRollbackException("inner"),
        new TransactionTimedOutException("late"));
  }

  @ParameterizedTest
  @MethodSource("vetoes")
  void aCommitThatACallbackRefusesIsRolledBackAndReleasesTheLock(RuntimeException veto) {
    assertThatThrownBy(
            () ->
                node.inTransaction(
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
    assertThat(outsider.total()).isZero();
    assertThat(outsider.isFree("counter")).isTrue();
  }

  @Test
  void aLockKeptForTheOtherManagerIsNoExcuseForOldRows() {
    Runnable work =
        () -> {
          counter.read();
          node.inNewTransaction(() -> counter.increment(() -> {}));
          assertThat(outsider.isFree("counter")).isFalse();
          counter.increment(() -> {});
        };
    assertThatThrownBy(() -> other.executeWithoutResult(status -> node.inTransaction(work)))
        .hasMessageContaining("REPEATABLE READ");
    assertThat(outsider.total()).isOne();
  }

  @Test
  void aSuspendedTransactionKeepsNoLock() {
    node.inTransaction(
        () -> {
          node.inNewTransaction(this::incrementInOtherTransaction);
          assertThat(outsider.total()).isOne();
          assertThat(outsider.isFree("counter")).isTrue();
        });
  }
}
