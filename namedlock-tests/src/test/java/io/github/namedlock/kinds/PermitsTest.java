package io.github.namedlock.kinds;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inParallel;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

@Tag("any-boot")
class PermitsTest extends ServerTest {

  private static final LockOptions FOUR = LockOptions.defaults().withPermits(4);

  private List<App> nodes(int count, String... properties) {
    return Stream.generate(() -> app().with(properties).start()).limit(count).toList();
  }

  /** How well the permits are used is a matter of time, which the benchmarks measure. */
  @Test
  void thirtyThreadsReachTheLimitNeverPassItAndEveryNodeHasItsTurns() {
    List<App> nodes = nodes(3, "namedlock.timeout=1m");
    AtomicInteger inside = new AtomicInteger();
    Set<Integer> seen = ConcurrentHashMap.newKeySet();
    AtomicInteger left = new AtomicInteger(900);
    AtomicIntegerArray turns = new AtomicIntegerArray(3);

    inParallel(
        30,
        i -> {
          while (left.decrementAndGet() >= 0) {
            nodes
                .get(i % 3)
                .locks()
                .run(
                    "pdf",
                    FOUR,
                    () -> {
                      seen.add(inside.incrementAndGet());
                      turns.incrementAndGet(i % 3);
                      sleep(10);
                      inside.decrementAndGet();
                    });
          }
        });

    assertThat(Collections.max(seen)).isEqualTo(4);
    assertThat(IntStream.range(0, 3).map(turns::get)).allMatch(count -> count >= 900 / 5);
    eventually(() -> assertThat(outsider.slotHolders("pdf", 'p', 4)).isEmpty());
  }

  @Test
  void aZeroTimeoutIsNeverRefusedWhileThereIsRoom() {
    List<App> nodes = nodes(3);
    AtomicInteger entered = new AtomicInteger();

    inParallel(
        4,
        thread -> {
          for (int i = 0; i < 250; i++) {
            nodes
                .get((thread + i) % 3)
                .locks()
                .run("pdf", FOUR.withTimeout(Duration.ZERO), entered::incrementAndGet);
          }
        });

    assertThat(entered).hasValue(1000);
  }

  @Test
  void aNodeThatFreezesInItsTurnKeepsNobodyFromAFreePermit() {
    outsider.take("pdf");

    List<Long> holders =
        nodes(1)
            .get(0)
            .locks()
            .call(
                "pdf", FOUR.withTimeout(Duration.ZERO), () -> outsider.slotHolders("pdf", 'p', 4));

    assertThat(holders).hasSize(1);
  }

  @Test
  void twoHundredAndFiftySixPermitsStayWithinTheConnections() {
    List<App> nodes = nodes(2, "namedlock.max-connections=3", "namedlock.timeout=2m");
    LockOptions most = LockOptions.defaults().withPermits(256);
    CountDownLatch leave = latch();
    AtomicInteger entered = new AtomicInteger();

    Task<Object> callers =
        inThread(
            () ->
                inParallel(
                    300,
                    i ->
                        nodes
                            .get(i % 2)
                            .locks()
                            .run(
                                "pdf",
                                most,
                                () -> {
                                  entered.incrementAndGet();
                                  await(leave);
                                })));

    eventually(
        () ->
            assertThat(List.of(entered.get(), nodes.get(0).waiters() + nodes.get(1).waiters()))
                .containsExactly(256, 44));
    assertThat(outsider.slotHolders("pdf", 'p', 256)).hasSize(256);
    assertThat(outsider.sessions()).hasSizeLessThanOrEqualTo(6);
    assertThatThrownBy(() -> nodes.get(0).locks().acquire("pdf", most.withTimeout(Duration.ZERO)))
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining("all of its 256 permits are in use");
    leave.countDown();
    callers.result();
    assertThat(entered).hasValue(300);
  }

  @Test
  void whileADeployChangesTheLimitTheLargerOneHolds() {
    List<App> nodes = nodes(2);
    LockOptions two = LockOptions.defaults().withPermits(2);
    hold(nodes.get(0), "pdf", two);
    hold(nodes.get(0), "pdf", two);
    inThread(() -> nodes.get(0).locks().acquire("pdf", two.withTimeout(Duration.ofMinutes(1))));
    eventually(() -> assertThat(outsider.isFree("pdf")).isFalse());

    hold(nodes.get(1), "pdf", FOUR);
    hold(nodes.get(1), "pdf", FOUR);

    assertThat(nodes.get(1).locks().tryAcquire("pdf", FOUR)).isEmpty();
    assertThat(outsider.slotHolders("pdf", 'p', 256)).hasSize(4);
  }

  /** One thread has a permit and wants the lock, and the other has the lock and wants a permit. */
  @Test
  void aWaitForAPermitIsNoDeadlockWhileAnotherHolderCanEnd() {
    App node = app().with("namedlock.timeout=1m").start();
    NamedLocks locks = node.locks();
    LockOptions two = LockOptions.defaults().withPermits(2);
    Holder third = hold(node, "pdf", two);
    CyclicBarrier bothHold = new CyclicBarrier(2);

    Task<Object> first =
        inThread(
            () ->
                locks.call(
                    "pdf",
                    two,
                    () -> {
                      bothHold.await();
                      return locks.call("x", () -> "done");
                    }));
    Task<Object> second =
        inThread(
            () ->
                locks.call(
                    "x",
                    () -> {
                      bothHold.await();
                      return locks.call("pdf", two, () -> "done");
                    }));
    sleep(3500);
    third.leave();

    assertThat(List.of(first.result(), second.result())).containsOnly("done");
  }

  @Test
  void aTransactionThatHasReadMayTakeAPermit() {
    outsider.createCounter();
    App node = nodes(1).get(0);

    node.inTransaction(
        () -> {
          node.jdbc().queryForList("SELECT * FROM counter");
          node.locks().run("pdf", FOUR, () -> node.jdbc().update("UPDATE counter SET total = 7"));
        });

    assertThat(outsider.total()).isEqualTo(7);
  }

  @EnableScheduling
  static class Jobs {
    final CountDownLatch ran = latch();

    CountDownLatch ran() {
      return ran;
    }

    @Scheduled(fixedRate = 300)
    @MysqlNamedLock(value = "pdf", permits = " ${pdf.permits} ", timeout = "1m")
    void render() {
      ran.countDown();
    }
  }

  @Test
  void aJobsRunWaitsForAPermitLikeAnyCaller() {
    outsider.takeSlot("pdf", 'p', 0);
    outsider.takeSlot("pdf", 'p', 1);
    App node = app(Jobs.class).with("pdf.permits=2").start();
    eventually(() -> assertThat(node.waiters()).isOne());
    assertThat(node.get(Jobs.class).ran().getCount()).isOne();

    outsider.releaseSlot("pdf", 'p', 1);

    await(node.get(Jobs.class).ran());
  }
}
