package io.github.namedlock.transactions;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static io.github.namedlock.transactions.Callbacks.afterCommit;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

class JdbcTransactionTest extends ServerTest {
  private App node;
  private Counter counter;

  @BeforeEach
  void startNode() {
    outsider.createCounter();
    node = app(Counter.class).start();
    counter = node.get(Counter.class);
  }

  @Test
  void theLockIsTakenBeforeTheTransactionAndReleasedAfterItsCommit() {
    AtomicReference<String> seen = new AtomicReference<>();
    counter.increment(
        () -> afterCommit(() -> seen.set(outsider.total() + " " + outsider.isFree("counter"))));
    assertThat(seen).hasValue("1 false");
  }

  @Test
  void aHolderThatHasNotNoticedItsLossCannotCommit() {
    Counter other = app(Counter.class).start().get(Counter.class);
    assertThatThrownBy(
            () ->
                counter.incrementUndisturbed(
                    () -> {
                      outsider.killHolder("counter");
                      inThread(
                              () -> {
                                other.increment(() -> {});
                                other.increment(() -> {});
                              })
                          .result();
                    }))
        .isInstanceOf(NamedLockLostException.class)
        .hasMessageContaining("rolled back");
    assertThat(outsider.total()).isEqualTo(2);
    counter.increment(() -> {});
    assertThat(outsider.total()).isEqualTo(3);
  }

  @Test
  void aCommitThatPassedTheFenceEndsBeforeTheNextHolderStarts() {
    Relay relay = relay();
    Counter slow = app(relay, Counter.class).start().get(Counter.class);
    CountDownLatch committing = latch();
    CountDownLatch go = latch();
    relay.onRequest(
        bytes -> {
          if (new String(bytes, UTF_8).toLowerCase(Locale.ROOT).endsWith("commit")) {
            committing.countDown();
            await(go);
          }
          return bytes;
        });
    Task<Object> stale = inThread(() -> slow.increment(() -> {}));
    await(committing);
    outsider.killHolder("counter");
    assertThatThrownBy(() -> node.locks().acquire("counter", Duration.ZERO))
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining("connection " + outsider.guardHolder("counter"));
    Task<Object> next = inThread(() -> counter.increment(() -> {}));
    sleep(1200);
    go.countDown();
    stale.result();
    next.result();
    assertThat(outsider.total()).isEqualTo(2);
  }

  @Test
  void aLossAfterTheCommitIsNotReportedAsAFailure() {
    counter.increment(
        () ->
            afterCommit(
                () -> {
                  outsider.killHolder("counter");
                  assertThatThrownBy(() -> Thread.sleep(30_000))
                      .isInstanceOf(InterruptedException.class);
                }));
    assertThat(outsider.total()).isOne();
  }

  @Test
  void aLossWhileWorkGoesOnAfterAnInnerCommitIsReported() {
    assertThatThrownBy(
            () ->
                node.locks()
                    .run(
                        "counter",
                        () -> {
                          counter.increment(() -> {});
                          outsider.killHolder("counter");
                          assertThatThrownBy(() -> Thread.sleep(30_000))
                              .isInstanceOf(InterruptedException.class);
                        }))
        .isInstanceOf(NamedLockLostException.class);
  }

  static class Script {
    @MysqlNamedLock(value = "counter", interruptOnLoss = false)
    public void run(Runnable body) {
      body.run();
    }

    @Transactional(propagation = Propagation.NOT_SUPPORTED)
    @MysqlNamedLock(value = "counter", interruptOnLoss = false)
    public void increment(Runnable body) {
      body.run();
    }
  }

  @Test
  void aLossBeforeWritesInAutoCommitIsReportedThoughATransactionHasCommitted() {
    App scripted = app(Counter.class, Script.class).start();
    Runnable body =
        () -> {
          scripted.get(Counter.class).increment(() -> {});
          outsider.killHolder("counter");
          scripted.jdbc().update("UPDATE counter SET total = 5");
        };
    assertThatThrownBy(() -> scripted.get(Script.class).increment(body))
        .as("with the name of the inner method")
        .isInstanceOf(NamedLockLostException.class);
    assertThatThrownBy(() -> scripted.get(Script.class).run(body))
        .isInstanceOfSatisfying(
            NamedLockLostException.class,
            lost -> assertThat(lost.lockName()).isEqualTo(database + ":counter"));
    assertThatThrownBy(
            () ->
                scripted
                    .locks()
                    .run("counter", LockOptions.defaults().withInterruptOnLoss(false), body))
        .isInstanceOf(NamedLockLostException.class);
  }

  @Test
  void theCallerHearsIfWorkAfterACommitCannotBeCommitted() {
    Relay relay = relay();
    App relayed = app(relay).start();
    AtomicBoolean written = new AtomicBoolean();
    rewrite(relay, "COMMIT", "NO SQL", written::get);
    Runnable write =
        () -> {
          relayed.jdbc().update("UPDATE counter SET total = 5");
          written.set(true);
        };
    assertThatThrownBy(
            () ->
                relayed.inTransaction(
                    () -> afterCommit(() -> relayed.locks().run("counter", write))))
        .isInstanceOf(NamedLockException.class)
        .hasMessageContaining("Could not commit what was written under lock");
    assertThat(outsider.total()).isZero();
    assertThat(outsider.isFree("counter")).isTrue();
  }

  @Test
  void aWaiterOutsideATransactionGivesItsConnectionBack() {
    App small = app(Counter.class).with("spring.datasource.hikari.maximum-pool-size=1").start();
    TransactionTemplate supports = small.transaction();
    supports.setPropagationBehavior(TransactionDefinition.PROPAGATION_SUPPORTS);
    Counter own = small.get(Counter.class);
    outsider.take("counter");
    Task<Object> waiter =
        inThread(
            () ->
                supports.executeWithoutResult(
                    status -> {
                      own.read();
                      own.increment(() -> {});
                    }));
    outsider.awaitWaiter();
    assertThat(own.read()).isZero();
    outsider.release("counter");
    waiter.result();
    assertThat(outsider.total()).isOne();
  }

  @Test
  void aNewTransactionAfterTheCommitDoesNotWaitForTheGuard() {
    counter.increment(() -> afterCommit(counter::incrementApart));
    assertThat(outsider.total()).isEqualTo(2);
  }

  @Test
  void aTransactionInTheMiddleOfACommitLeavesItsGuardInPlace() {
    AtomicBoolean first = new AtomicBoolean(true);
    AtomicReference<Boolean> guardFree = new AtomicReference<>();
    beforeEachCommit(
        node.transaction(),
        () -> {
          if (first.getAndSet(false)) {
            node.inNewTransaction(
                () -> node.jdbc().update("UPDATE counter SET total = 1 WHERE id = 2"));
            guardFree.set(outsider.isGuardFree("counter"));
          }
        });
    counter.increment(() -> {});
    assertThat(guardFree).hasValue(false);
    app().start().locks().acquire("counter", Duration.ZERO).close();
  }

  @Test
  void theCallersTransactionIsFencedAfterTheMethodHasReturned() {
    assertThatThrownBy(
            () ->
                node.transaction()
                    .executeWithoutResult(
                        status -> {
                          counter.increment(() -> {});
                          outsider.killHolder("counter");
                        }))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(outsider.total()).isZero();
  }

  @Test
  void aLockClosedBeforeItsTransactionCommitsIsKeptUntilThen() {
    HeldLock lock = node.locks().acquire("a");
    node.transaction()
        .executeWithoutResult(
            status -> {
              lock.close();
              assertThat(outsider.isFree("a")).isFalse();
            });
    assertThat(outsider.isFree("a")).isTrue();
  }

  @Test
  void aDeadlockVictimsTransactionIsNotRolledBack() {
    CyclicBarrier bothHold = new CyclicBarrier(2);
    AtomicInteger victims = new AtomicInteger();
    LockOptions options =
        LockOptions.defaults().withTimeout(Duration.ofSeconds(-1)).withAllowStaleReads(true);
    Waits.inParallel(
        2,
        i ->
            node.transaction()
                .executeWithoutResult(
                    status ->
                        node.locks()
                            .run(
                                "n" + i,
                                () -> {
                                  node.jdbc()
                                      .update("UPDATE counter SET total = 1 WHERE id = ?", i + 1);
                                  assertThat(catchThrowable(bothHold::await)).isNull();
                                  if (catchThrowable(
                                          () -> node.locks().run("n" + (1 - i), options, () -> {}))
                                      instanceof NamedLockDeadlockException victim) {
                                    assertThat(victim.lockName())
                                        .isEqualTo(database + ":n" + (1 - i));
                                    victims.incrementAndGet();
                                  }
                                })));
    assertThat(victims).hasValue(1);
    assertThat(node.jdbc().queryForObject("SELECT SUM(total) FROM counter", Integer.class))
        .isEqualTo(2);
  }

  @Test
  void aCommitUnderMoreLocksThanFitOneStatementIsFencedAndLeavesNoGuard() {
    List<String> names = IntStream.range(0, 1200).mapToObj(i -> "k" + i).toList();
    AtomicReference<List<String>> unguarded = new AtomicReference<>();
    beforeEachCommit(
        node.transaction(),
        () -> unguarded.set(names.stream().filter(outsider::isGuardFree).toList()));
    try (HeldLock all = node.locks().acquire(names, LockOptions.defaults())) {
      counter.increment(all::assertHeld);
    }
    assertThat(unguarded.get()).as("locks with no guard during the commit").isEmpty();
    assertThat(names).allMatch(outsider::isGuardFree);
    assertThat(outsider.total()).isOne();
    assertThat(node.hasDefaultWaitTimeout()).isTrue();
  }

  @Test
  void aConnectionThatCannotReleaseItsGuardIsDestroyed() {
    Relay relay = relay();
    // With a short lease, the server would soon close the connection itself.
    App relayed = app(relay, Counter.class).with("namedlock.lease=1h").start();
    AtomicInteger releases = new AtomicInteger();
    rewrite(
        relay,
        "wait_timeout=@namedlock_wait_timeout",
        "no_such_variable = 1",
        () -> releases.incrementAndGet() == 1);
    AtomicReference<Long> committer = new AtomicReference<>();
    relayed
        .get(Counter.class)
        .increment(
            () ->
                committer.set(relayed.jdbc().queryForObject("SELECT CONNECTION_ID()", Long.class)));
    eventually(() -> assertThat(outsider.sessions()).doesNotContain(committer.get()));
    eventually(() -> assertThat(outsider.isGuardFree("counter")).isTrue());
    counter.increment(() -> {});
    relayed.get(Counter.class).increment(() -> {});
    assertThat(outsider.total()).isEqualTo(3);
  }
}
