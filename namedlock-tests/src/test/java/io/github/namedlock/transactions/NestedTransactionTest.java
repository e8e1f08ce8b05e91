package io.github.namedlock.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Observations;
import io.github.namedlock.support.ServerTest;
import io.micrometer.observation.ObservationRegistry;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** Locks among transactions that one thread runs inside each other. */
class NestedTransactionTest extends ServerTest {
  private App node;
  private Counter counter;

  static class Batch {
    @Transactional(propagation = Propagation.NOT_SUPPORTED)
    @MysqlNamedLock("batch")
    void withoutTransaction(Runnable body) {
      body.run();
    }

    @Transactional(readOnly = true)
    @MysqlNamedLock("batch")
    void readOnly(Runnable body) {
      body.run();
    }

    @Transactional
    @MysqlNamedLock("batch")
    void readWrite(Runnable body) {
      body.run();
    }
  }

  @BeforeEach
  void startNode() {
    outsider.createCounter();
    node = app(Counter.class, Batch.class).start();
    counter = node.get(Counter.class);
  }

  @Test
  void aCheckThatAnotherTransactionPassedDoesNotCountForThisOne() {
    assertThatThrownBy(
            () ->
                node.inTransaction(
                    () -> {
                      counter.read();
                      counter.incrementApart();
                      node.inNewTransaction(() -> counter.increment(() -> {}));
                      counter.increment(() -> {});
                    }))
        .hasMessageContaining("REPEATABLE READ");
    assertThat(outsider.total()).isEqualTo(2);
  }

  @Test
  void aCheckThatThisTransactionPassedIsNotRepeated() {
    node.inTransaction(
        () -> {
          counter.incrementApart();
          counter.increment(() -> {});
          counter.increment(() -> {});
        });
    assertThat(outsider.total()).isEqualTo(3);
  }

  @Test
  void aTransactionThatStartedUnderTheLockNeedsNoCheck() {
    Runnable innermost =
        () -> {
          counter.read();
          counter.increment(() -> {});
        };
    node.inTransaction(
        () ->
            node.inNewTransaction(
                () -> {
                  node.locks().run("counter", () -> {});
                  node.inNewTransaction(innermost);
                }));
    assertThat(outsider.total()).isOne();
  }

  private void commitOneItemAndLoseTheLock() {
    node.inNewTransaction(
        () -> node.jdbc().update("UPDATE counter SET total = total + 1 WHERE id = 1"));
    outsider.killHolder("batch");
    awaitInterrupt();
  }

  private static void awaitInterrupt() {
    assertThatThrownBy(() -> Thread.sleep(30_000)).isInstanceOf(InterruptedException.class);
  }

  @Test
  void anInnerCommitDoesNotHideALaterLoss() {
    Batch batch = node.get(Batch.class);
    assertThatThrownBy(() -> batch.withoutTransaction(this::commitOneItemAndLoseTheLock))
        .isInstanceOf(NamedLockLostException.class);
    assertThatThrownBy(() -> batch.readOnly(this::commitOneItemAndLoseTheLock))
        .isInstanceOf(NamedLockLostException.class);
    RuntimeException own = new RuntimeException("interrupted");
    assertThatThrownBy(
            () ->
                batch.readWrite(
                    () -> {
                      commitOneItemAndLoseTheLock();
                      throw own;
                    }))
        .isSameAs(own);
    assertThat(own.getSuppressed()).singleElement().isInstanceOf(NamedLockLostException.class);
  }

  @Test
  void aLockThatIsLostBeforeItsWorkStartsLeavesTheCallersTransactionUsable() {
    AtomicBoolean first = new AtomicBoolean(true);
    // An observation stops between the grant and the start.
    ObservationRegistry observations =
        Observations.onStop(
            context -> {
              if (first.getAndSet(false)) {
                outsider.sql.execute("KILL " + outsider.holder("counter"));
                awaitInterrupt();
              }
            });
    ((Locker) node.locks()).observeWith(observations);
    node.inTransaction(
        () -> {
          assertThatThrownBy(() -> counter.increment(() -> {}))
              .isInstanceOf(NamedLockUnavailableException.class);
          counter.increment(() -> {});
        });
    assertThat(outsider.total()).isOne();
  }
}
