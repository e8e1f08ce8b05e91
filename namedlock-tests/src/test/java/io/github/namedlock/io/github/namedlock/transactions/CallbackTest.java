package io.github.namedlock.transactions;

import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Outsider;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Locks in the callbacks that follow a commit or rollback. */
class CallbackTest extends ServerTest {
  private App node;
  private Counter counter;

  static class Supporter {
    @Transactional(propagation = Propagation.SUPPORTS)
    @MysqlNamedLock("support")
    void support() {}
  }

  /** The ways in which a transaction's end reaches a callback. */
  enum Moment {
    AFTER_COMMIT,
    AFTER_COMPLETION,
    AFTER_ROLLBACK,
    AFTER_VETO
  }

  @BeforeEach
  void startNode() {
    outsider.createCounter();
    node = app(Counter.class, Supporter.class).start();
    counter = node.get(Counter.class);
  }

  /** Runs work in a callback, and returns what it threw there. */
  private Throwable at(Moment moment, Runnable work) {
    List<Throwable> thrown = new ArrayList<>();
    IllegalStateException veto = new IllegalStateException();
    TransactionSynchronization callbacks =
        new TransactionSynchronization() {
          @Override
          public void beforeCommit(boolean readOnly) {
            if (moment == Moment.AFTER_VETO) {
              throw veto;
            }
          }

          @Override
          public void afterCommit() {
            if (moment == Moment.AFTER_COMMIT) {
              thrown.add(catchThrowable(work::run));
            }
          }

          @Override
          public void afterCompletion(int status) {
            if (moment != Moment.AFTER_COMMIT) {
              thrown.add(catchThrowable(work::run));
            }
          }
        };
    Throwable outcome =
        catchThrowable(
            () ->
                node.transaction()
                    .executeWithoutResult(
                        status -> {
                          TransactionSynchronizationManager.registerSynchronization(callbacks);
                          node.locks().run("outer", () -> {});
                          if (moment == Moment.AFTER_ROLLBACK) {
                            status.setRollbackOnly();
                          }
                        }));
    assertThat(outcome).isSameAs(moment == Moment.AFTER_VETO ? veto : null);
    assertThat(TransactionSynchronizationManager.getResourceMap()).isEmpty();
    assertThat(outsider.isFree("outer")).isTrue();
    assertThat(thrown).hasSize(1);
    return thrown.get(0);
  }

  private void inNewTransaction(Runnable work) {
    TransactionTemplate apart = node.transaction();
    apart.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
    apart.executeWithoutResult(status -> work.run());
  }

  @ParameterizedTest
  @EnumSource(Moment.class)
  void aMethodThatWouldJoinTheFinishedTransactionIsRefused(Moment moment) {
    for (Runnable joining :
        List.<Runnable>of(() -> counter.increment(() -> {}), node.get(Supporter.class)::support)) {
      assertThat(at(moment, joining))
          .isExactlyInstanceOf(NamedLockException.class)
          .hasMessageContaining("REQUIRES_NEW");
    }
    assertThat(outsider.total()).isZero();
  }

  @ParameterizedTest
  @EnumSource(Moment.class)
  void aTransactionOfItsOwnReleasesItsLocksAsItEnds(Moment moment) {
    Runnable work =
        () -> {
          inNewTransaction(() -> counter.increment(() -> {}));
          assertThat(outsider.isFree("counter")).isTrue();
          counter.read();
          counter.incrementApart();
          // In afterCommit the caller's transaction has not completed yet, and so keeps the lock.
          assertThat(outsider.isFree("counter")).isEqualTo(moment != Moment.AFTER_COMMIT);
        };
    assertThat(at(moment, work)).isNull();
    assertThat(outsider.total()).isEqualTo(2);
  }

  @ParameterizedTest
  @EnumSource(Moment.class)
  void plainWritesAreCommittedBeforeTheirLockIsReleased(Moment moment) {
    List<Waits.Task<Integer>> next = new ArrayList<>();
    Outsider rival = closeLater(new Outsider(server, database));
    Runnable work =
        () -> {
          node.locks()
              .run(
                  "counter",
                  () -> {
                    node.jdbc()
                        .update("UPDATE counter SET total = ? WHERE id = 1", counter.read() + 1);
                    next.add(
                        inThread(
                            () -> {
                              rival.take("counter");
                              int total = rival.total();
                              rival.release("counter");
                              return total;
                            }));
                  });
          assertThat(outsider.isFree("counter")).isFalse();
        };
    assertThat(at(moment, work)).isNull();
    assertThat(next.get(0).result()).isOne();
  }
}
