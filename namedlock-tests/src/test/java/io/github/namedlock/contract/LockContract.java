package io.github.namedlock.contract;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inParallel;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.since;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.OnBusy;
import io.github.namedlock.integration.NamedLockRegistry;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** What locks do, whichever mode they are in. */
abstract class LockContract extends ServerTest {
  private static final Duration NO_LIMIT = Duration.ofSeconds(-1);

  protected abstract App node(String... properties);

  /** Whether a name is free, as seen from outside the node under test. */
  protected abstract boolean isFree(String name);

  static class Work {
    @MysqlNamedLock("a")
    void locked(Runnable body) {
      body.run();
    }

    @MysqlNamedLock(value = "a", timeout = "200ms")
    void briefly() {}

    @MysqlNamedLock(value = "a", timeout = "0", onBusy = OnBusy.SKIP)
    Optional<String> orSkip() {
      return Optional.of("ran");
    }

    @MysqlNamedLock(
        value = {"k:#{#first}", "k:#{#rest}"},
        timeout = "${wait:60}")
    void several(int first, Collection<Integer> rest, Runnable body) {
      body.run();
    }

    @MysqlNamedLock(value = "a", holdAtLeast = "3s")
    void lingering() {}

    @MysqlNamedLock(value = "a", interruptAfter = "100ms")
    void limited(Runnable body) {
      body.run();
    }

    @MysqlNamedLock(value = "a", timeout = "0")
    CompletableFuture<String> future(CompletableFuture<String> result) {
      return result;
    }

    @MysqlNamedLock("a")
    Mono<String> mono(Mono<String> result) {
      return result;
    }
  }

  @Test
  void twoNodesNeverOverlap() {
    List<Work> nodes = List.of(node().get(Work.class), node().get(Work.class));
    int[] total = {0};
    AtomicInteger inside = new AtomicInteger();
    inParallel(
        8,
        thread -> {
          for (int i = 0; i < 200; i++) {
            nodes
                .get(thread % 2)
                .locked(
                    () -> {
                      assertThat(inside.incrementAndGet()).isOne();
                      total[0]++;
                      inside.decrementAndGet();
                    });
          }
        });
    assertThat(total[0]).isEqualTo(1600);
  }

  @Test
  void aBusyLockThrowsAfterItsTimeoutAndNamesTheHolder() {
    hold(node("spring.application.name=billing"), "a");
    Work work = node().get(Work.class);
    long start = System.nanoTime();
    assertThatThrownBy(work::briefly)
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining("'" + database + ":a'")
        .hasMessageMatching(".*connection \\d+ of billing@.*");
    assertThat(since(start)).isGreaterThanOrEqualTo(Duration.ofMillis(200));
  }

  @Test
  void skipReturnsEmptyOnlyWhileTheLockIsBusy() {
    App node = node();
    for (App other : List.of(node, node())) {
      Holder holder = hold(other, "a");
      assertThat(node.get(Work.class).orSkip()).isEmpty();
      holder.close();
      assertThat(node.get(Work.class).orSkip()).contains("ran");
    }
  }

  @Test
  void aLockThatAnAbandonedWaitWinsIsNotBusy() {
    App node = node();
    App other = node();
    for (int i = 0; i < 5; i++) {
      Holder holder = hold(other, "n" + i);
      assertThat(
              node.locks()
                  .tryAcquire("n" + i, LockOptions.defaults().withTimeout(Duration.ofMillis(100))))
          .isEmpty();
      holder.close();
      node.locks().acquire("n" + i, Duration.ZERO).close();
    }
  }

  @Test
  void aReenteredLockIsFreeOnlyAfterTheOutermostExit() {
    App node = node();
    Work work = node.get(Work.class);
    work.locked(
        () -> {
          work.locked(() -> node.locks().run("a", node.locks()::assertHeld));
          assertThat(isFree("a")).isFalse();
        });
    assertThat(isFree("a")).isTrue();
  }

  @Test
  void aSecondLockLeavesTheFirstHeld() {
    NamedLocks locks = node().locks();
    locks.run(
        "a",
        () -> {
          locks.run("b", () -> assertThat(List.of(isFree("a"), isFree("b"))).containsOnly(false));
          assertThat(List.of(isFree("a"), isFree("b"))).containsExactly(false, true);
        });
  }

  @Test
  void localWaitersGoInOrderOfArrival() {
    App node = node();
    Holder holder = hold(node, "a");
    List<Integer> order = new CopyOnWriteArrayList<>();
    for (int i = 1; i <= 6; i++) {
      int place = i;
      inThread(() -> node.locks().run("a", () -> order.add(place)));
      eventually(() -> assertThat(node.waiters()).isEqualTo(place));
    }
    holder.close();
    eventually(() -> assertThat(order).containsExactly(1, 2, 3, 4, 5, 6));
  }

  @Test
  void oneWaiterTooManyIsRefusedAtOnce() {
    App node = node("namedlock.max-waiters=2");
    Holder holder = hold(node, "a");
    List<Task<Object>> waiters =
        Stream.generate(() -> inThread(() -> node.locks().acquire("a", NO_LIMIT).close()))
            .limit(2)
            .toList();
    eventually(() -> assertThat(node.waiters()).isEqualTo(2));
    assertThatThrownBy(() -> node.locks().acquire("a", NO_LIMIT))
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining("namedlock.max-waiters");
    holder.close();
    waiters.forEach(Task::result);
  }

  @Test
  void severalNamesAreTakenAllOrNone() {
    Work work = node("wait=100ms").get(Work.class);
    Holder holder = hold(node(), "k:2");
    assertThatThrownBy(() -> work.several(1, List.of(2, 3), () -> {}))
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining("k:2");
    assertThat(List.of(isFree("k:1"), isFree("k:3"))).containsOnly(true);
    holder.close();
    work.several(
        1,
        List.of(3, 2, 1),
        () -> assertThat(List.of(isFree("k:1"), isFree("k:2"), isFree("k:3"))).containsOnly(false));
  }

  @Test
  void severalNamesInAnyOrderNeverDeadlock() {
    List<Work> nodes = List.of(node().get(Work.class), node().get(Work.class));
    AtomicIntegerArray inside = new AtomicIntegerArray(5);
    inParallel(
        6,
        thread -> {
          Random random = new Random(thread);
          for (int i = 0; i < 40; i++) {
            List<Integer> keys = random.ints(0, 5).distinct().limit(3).boxed().toList();
            nodes
                .get(thread % 2)
                .several(
                    keys.get(0),
                    keys.subList(1, 3),
                    () -> {
                      keys.forEach(key -> assertThat(inside.incrementAndGet(key)).isOne());
                      keys.forEach(inside::decrementAndGet);
                    });
          }
        });
  }

  @Test
  void holdAtLeastKeepsTheLockWithoutBlockingTheCallerOrLettingItBackIn() {
    Work work = node().get(Work.class);
    isFree("a");
    long start = System.nanoTime();
    work.lingering();
    assertThat(isFree("a")).isFalse();
    assertThat(work.orSkip()).isEmpty();
    eventually(() -> assertThat(isFree("a")).isTrue());
    assertThat(since(start)).isGreaterThanOrEqualTo(Duration.ofSeconds(3));
  }

  @Test
  void interruptAfterInterruptsButKeepsTheLockAndEndsWithTheCall() {
    isFree("a");
    node()
        .get(Work.class)
        .limited(
            () -> {
              assertThatThrownBy(() -> Thread.sleep(30_000))
                  .isInstanceOf(InterruptedException.class);
              assertThat(isFree("a")).isFalse();
              Thread.currentThread().interrupt();
            });
    assertThat(Thread.interrupted()).isFalse();
    assertThat(isFree("a")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void exactlyOneSideOfADeadlockIsTold(int nodes) {
    App first = node();
    List<App> sides = List.of(first, nodes == 1 ? first : node());
    CyclicBarrier bothHold = new CyclicBarrier(2);
    List<Task<Duration>> tasks =
        IntStream.range(0, 2)
            .mapToObj(
                i ->
                    inThread(
                        () -> {
                          try (HeldLock own = sides.get(i).locks().acquire("n" + i)) {
                            bothHold.await();
                            long start = System.nanoTime();
                            try {
                              sides.get(i).locks().acquire("n" + (1 - i), NO_LIMIT).close();
                              return null;
                            } catch (NamedLockDeadlockException e) {
                              own.assertHeld();
                              return since(start);
                            }
                          }
                        }))
            .toList();
    assertThat(tasks.stream().map(Task::result).filter(Objects::nonNull))
        .singleElement()
        .satisfies(took -> assertThat(took).isLessThan(Duration.ofSeconds(3)));
  }

  @Test
  void aChainOfWaitersIsNoDeadlock() {
    List<App> nodes = List.of(node(), node());
    Holder head = hold(nodes.get(0), "n0");
    List<Task<Object>> chain = new ArrayList<>();
    for (int i = 1; i <= 4; i++) {
      NamedLocks locks = nodes.get(i % 2).locks();
      String own = "n" + i;
      String wanted = "n" + (i - 1);
      chain.add(inThread(() -> locks.run(own, () -> locks.acquire(wanted, NO_LIMIT).close())));
      eventually(() -> assertThat(isFree(own)).isFalse());
    }
    sleep(3500);
    assertThat(chain).noneMatch(Task::isDone);
    head.close();
    chain.forEach(Task::result);
  }

  @Test
  void aFutureKeepsTheLockAndItsThreadCannotReenter() {
    Work work = node().get(Work.class);
    CompletableFuture<String> pending = new CompletableFuture<>();
    CompletableFuture<String> result = work.future(pending);
    assertThat(isFree("a")).isFalse();
    assertThatThrownBy(work.future(pending)::join).hasCauseInstanceOf(NamedLockBusyException.class);
    pending.complete("done");
    assertThat(result.join()).isEqualTo("done");
    assertThat(isFree("a")).isTrue();
  }

  @Test
  void aPublisherTakesTheLockOnEachSubscription() {
    isFree("a");
    Mono<String> mono = node().get(Work.class).mono(Mono.fromSupplier(() -> "free=" + isFree("a")));
    for (int i = 0; i < 2; i++) {
      assertThat(isFree("a")).isTrue();
      assertThat(mono.block()).isEqualTo("free=false");
    }
  }

  @Test
  void aHandleKnowsItsNameAndState() {
    NamedLocks locks = node().locks();
    assertThatThrownBy(locks::assertHeld).isInstanceOf(IllegalStateException.class);
    HeldLock lock = locks.acquire("a");
    assertThat(lock.name()).isEqualTo(database + ":a");
    assertThat(lock.isHeld()).isTrue();
    assertThat(locks.isFree("a")).isFalse();
    inThread(lock::close).result();
    lock.close();
    assertThat(lock.isHeld()).isFalse();
    assertThatThrownBy(lock::assertHeld).isInstanceOf(IllegalStateException.class);
    assertThat(locks.holder("a")).isEmpty();
    assertThat(locks.call("a", () -> isFree("a"))).isFalse();
  }

  @Test
  void aNullNameIsRefusedWithTheReason() {
    NamedLocks locks = node().locks();
    List<Runnable> calls =
        List.of(
            () -> locks.acquire(null),
            () -> locks.tryAcquire(null),
            () -> locks.run(null, () -> {}),
            () -> locks.isFree(null),
            () -> locks.holder(null),
            () -> locks.acquire(Arrays.asList("a", null), LockOptions.defaults()),
            () -> locks.acquire((List<String>) null, LockOptions.defaults()),
            () -> new NamedLockRegistry(locks).obtain(null));

    calls.forEach(
        call ->
            assertThatThrownBy(call::run)
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageMatching(".*lock names? cannot be null"));
    assertThat(isFree("a")).isTrue();
  }

  @Test
  void aLockTakenInATransactionIsReleasedWhenThatCompletes() {
    App node = node();
    for (boolean rollBack : List.of(false, true)) {
      node.transaction()
          .executeWithoutResult(
              status -> {
                node.get(Work.class).briefly();
                assertThat(isFree("a")).isFalse();
                node.get(Work.class).briefly();
                if (rollBack) {
                  status.setRollbackOnly();
                }
              });
      assertThat(isFree("a")).isTrue();
    }
  }
}
