package io.github.namedlock.transactions;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionTimedOutException;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionSynchronizationUtils;
import org.springframework.transaction.support.TransactionTemplate;

/** Locks in the callbacks that follow a commit or rollback. */
class CallbackTest extends ServerTest {
  private App node;
  private Counter counter;

  static class Work {
    @Transactional(propagation = Propagation.SUPPORTS)
    @MysqlNamedLock("support")
    void support() {}

    @MysqlNamedLock("later")
    CompletableFuture<Void> later(Runnable beforeReturning) {
      beforeReturning.run();
      return CompletableFuture.runAsync(
          () -> {}, CompletableFuture.delayedExecutor(50, MILLISECONDS));
    }
  }

  /** The ways in which a transaction's end reaches a callback. */
  enum Moment {
    AFTER_COMMIT,
    AFTER_COMPLETION,
    AFTER_ROLLBACK,
    AFTER_VETO,
    /** Spring then rolls nothing back. */
    AFTER_TIME_OUT
  }

  @BeforeEach
  void startNode() {
    outsider.createCounter();
    node = app(Counter.class, Work.class).start();
    counter = node.get(Counter.class);
  }

  /** Runs work in a callback, and returns what it threw there. */
  private Throwable at(Moment moment, boolean lockedBefore, Runnable work) {
    List<Throwable> thrown = new ArrayList<>();
    RuntimeException veto =
        switch (moment) {
          case AFTER_VETO -> new IllegalStateException();
          case AFTER_TIME_OUT -> new TransactionTimedOutException("late");
          default -> null;
        };
    TransactionSynchronization callbacks =
        new TransactionSynchronization() {
          @Override
          public void beforeCommit(boolean readOnly) {
            if (veto != null) {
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
                          if (lockedBefore) {
                            node.locks().run("outer", () -> {});
                          }
                          if (moment == Moment.AFTER_ROLLBACK) {
                            status.setRollbackOnly();
                          }
                        }));
    assertThat(outcome).isSameAs(veto);
    assertThat(TransactionSynchronizationManager.getResourceMap()).isEmpty();
    assertThat(outsider.isFree("outer") && outsider.isFree("counter")).isTrue();
    assertThat(thrown).hasSize(1);
    return thrown.get(0);
  }

  @ParameterizedTest
  @EnumSource(Moment.class)
  void aMethodThatWouldJoinTheFinishedTransactionIsRefused(Moment moment) {
    for (Runnable joining :
        List.<Runnable>of(() -> counter.increment(() -> {}), node.get(Work.class)::support)) {
      assertThat(at(moment, true, joining))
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
          node.inNewTransaction(() -> counter.increment(() -> {}));
          assertThat(outsider.isFree("counter")).isTrue();
          counter.read();
          counter.incrementApart();
          // In afterCommit the caller's transaction has not completed yet, and so keeps the lock.
          assertThat(outsider.isFree("counter")).isEqualTo(moment != Moment.AFTER_COMMIT);
        };
    assertThat(at(moment, true, work)).isNull();
    assertThat(outsider.total()).isEqualTo(2);
  }

  @ParameterizedTest
  @EnumSource(Moment.class)
  void plainWritesAreCommittedBeforeTheirLockIsReleased(Moment moment) {
    Runnable work =
        () -> {
          node.locks().run("counter", this::addOne);
          assertThat(outsider.total()).isOne();
          node.get(Work.class).later(this::addOne).join();
          assertThat(outsider.total()).isEqualTo(2);
          node.locks().run("another", this::addOne);
          assertThat(outsider.total()).isEqualTo(3);
        };
    assertThat(at(moment, false, work)).isNull();
  }

  @ParameterizedTest
  @EnumSource(Moment.class)
  void aLockIsRefusedInsideASavepointButNotAfterIt(Moment moment) {
    TransactionTemplate nested = node.transaction();
    nested.setPropagationBehavior(TransactionDefinition.PROPAGATION_NESTED);
    Runnable locked =
        () ->
            node.locks()
                .run("counter", LockOptions.defaults().withAllowStaleReads(true), this::addOne);
    Runnable work =
        () -> {
          assertThatThrownBy(() -> nested.executeWithoutResult(status -> locked.run()))
              .isExactlyInstanceOf(NamedLockException.class)
              .hasMessageContaining("NESTED");
          locked.run();
        };
    assertThat(at(moment, true, work)).isNull();
    assertThat(outsider.total()).isOne();
  }

  @Test
  void callbacksThatATestFiresByHandEndNoTransaction() {
    node.transaction()
        .executeWithoutResult(
            status -> {
              counter.increment(() -> {});
              TransactionSynchronizationUtils.triggerAfterCommit();
              TransactionSynchronizationUtils.triggerAfterCompletion(
                  TransactionSynchronization.STATUS_ROLLED_BACK);
              counter.incrementOnStaleRows();
              assertThat(counter.read()).isEqualTo(2);
              status.setRollbackOnly();
            });
    assertThat(outsider.total()).isZero();
  }

  private void addOne() {
    node.jdbc().update("UPDATE counter SET total = ? WHERE id = 1", counter.read() + 1);
  }
}
