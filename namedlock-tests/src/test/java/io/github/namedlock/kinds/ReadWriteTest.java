package io.github.namedlock.kinds;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inParallel;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.Kind;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Mono;

@Tag("any-boot")
class ReadWriteTest extends ServerTest {

  private static final LockOptions READ = Kind.READ.options;
  private static final LockOptions WRITE = Kind.WRITE.options;

  private App node() {
    return app().with("namedlock.timeout=1m").start();
  }

  private List<Long> readers() {
    return outsider.slotHolders("prices", 'r', 64);
  }

  @Test
  void readersOnAllNodesOverlapAndANodesReadersShareOneSlot() {
    List<App> nodes = List.of(node(), node(), node());

    for (int i = 0; i < 9; i++) {
      hold(nodes.get(i % 3), "prices", READ.withTimeout(Duration.ZERO));
    }

    assertThat(readers()).hasSize(3).doesNotHaveDuplicates();
    assertThat(outsider.isFree("prices")).isTrue();
  }

  @Test
  void aWriterWaitsOnlyForTheReadersThatWereInside() {
    App reading = node();
    App writing = node();
    Holder early = hold(reading, "prices", READ);
    Queue<String> order = new ConcurrentLinkedQueue<>();
    Task<Object> writer =
        inThread(() -> writing.locks().run("prices", WRITE, () -> order.add("writer")));
    eventually(() -> assertThat(outsider.isFree("prices")).isFalse());

    List<Task<Object>> late =
        Stream.of(reading, writing)
            .map(
                node -> inThread(() -> node.locks().run("prices", READ, () -> order.add("reader"))))
            .toList();
    eventually(() -> assertThat(reading.waiters() + writing.waiters()).isEqualTo(3));
    assertThat(reading.locks().tryAcquire("prices", READ)).isEmpty();
    assertThat(writing.locks().tryAcquire("prices", READ)).isEmpty();
    assertThat(order).isEmpty();
    early.leave();

    writer.result();
    late.forEach(Task::result);
    assertThat(order).containsExactly("writer", "reader", "reader");
  }

  /**
   * Each side goes on until both have had their turns, so a side that is starved fails by timeout.
   */
  @Test
  void constantStreamsOfReadersAndWritersStarveNeither() {
    List<App> nodes = List.of(node(), node(), node());
    AtomicInteger inside = new AtomicInteger();
    Set<Integer> seen = ConcurrentHashMap.newKeySet();
    AtomicIntegerArray turns = new AtomicIntegerArray(12);

    inParallel(
        12,
        i -> {
          int weight = i < 3 ? 100 : 1;
          while (IntStream.range(0, 12).anyMatch(thread -> turns.get(thread) < 20)) {
            nodes
                .get(i % 3)
                .locks()
                .run(
                    "prices",
                    i < 3 ? WRITE : READ,
                    () -> {
                      seen.add(inside.addAndGet(weight));
                      sleep(3);
                      inside.addAndGet(-weight);
                    });
            turns.incrementAndGet(i);
          }
        });

    assertThat(seen).contains(2, 100).allMatch(count -> count <= 100);
  }

  @Test
  void readersWithAZeroTimeoutAreNotRefusedForEachOther() {
    List<App> nodes = List.of(node(), node());
    AtomicInteger entered = new AtomicInteger();

    inParallel(
        6,
        thread -> {
          for (int i = 0; i < 100; i++) {
            nodes
                .get(thread % 2)
                .locks()
                .run("prices", READ.withTimeout(Duration.ZERO), entered::incrementAndGet);
          }
        });

    assertThat(entered).hasValue(600);
  }

  @Test
  void theSixtyFifthReadingNodeWaitsForASlot() {
    IntStream.range(0, 64).forEach(slot -> outsider.takeSlot("prices", 'r', slot));
    App node = node();

    assertThatThrownBy(() -> node.locks().acquire("prices", READ.withTimeout(Duration.ZERO)))
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining("64 other nodes are reading");
    Task<Object> reader =
        inThread(() -> node.locks().run("prices", READ, node.locks()::assertHeld));
    eventually(() -> assertThat(node.waiters()).isOne());
    outsider.releaseSlot("prices", 'r', 63);
    reader.result();
  }

  @Test
  void aWriterLooksAtTheLastSlotToo() {
    outsider.takeSlot("prices", 'r', 63);

    assertThatThrownBy(() -> node().locks().acquire("prices", WRITE.withTimeout(Duration.ZERO)))
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining("readers have it");
  }

  @Test
  void aReadInsideAWriteKeepsTheWriteLock() {
    NamedLocks locks = node().locks();
    HeldLock write = locks.acquire("prices", WRITE);

    try (HeldLock read = locks.acquire("prices", READ)) {
      write.close();
      read.assertHeld();
      assertThat(outsider.isFree("prices")).isFalse();
      assertThat(readers()).isEmpty();
    }

    assertThat(outsider.isFree("prices")).isTrue();
  }

  @Test
  void aReaderThatAsksToWriteIsRefusedAndKeepsItsLock() {
    App node = node();
    NamedLocks locks = node.locks();
    Runnable write =
        () -> {
          assertThatThrownBy(() -> locks.acquire(List.of("other", "prices"), WRITE))
              .isInstanceOf(NamedLockDeadlockException.class)
              .hasMessageContaining("has it to read");
          assertThat(readers()).hasSize(1);
        };

    locks.run("prices", READ, write);
    node.inTransaction(
        () -> {
          locks.run("prices", READ, () -> {});
          write.run();
        });

    assertThat(readers()).isEmpty();
    assertThat(outsider.isFree("other") && outsider.isFree("prices")).isTrue();
  }

  static class Publishers {
    @MysqlNamedLock(value = "prices", mode = LockMode.READ)
    Mono<String> read(Mono<String> work) {
      return work;
    }

    @MysqlNamedLock(value = "prices", mode = LockMode.WRITE, timeout = "-1")
    Mono<String> write() {
      return Mono.just("written");
    }
  }

  @Test
  void aPublisherThatAsksToWriteInsideAReadingOneIsRefused() {
    Publishers prices = app(Publishers.class).start().get(Publishers.class);

    assertThatThrownBy(prices.read(prices.write())::block)
        .isInstanceOf(NamedLockDeadlockException.class)
        .hasMessageContaining(database + ":prices");

    assertThat(prices.read(Mono.just("read")).then(prices.write()).block()).isEqualTo("written");
  }

  @Test
  void aWriterAndAnExclusiveHolderOnAnotherNodeExcludeEachOther() {
    App old = node();
    App changed = node();

    try (Holder exclusive = hold(old, "prices")) {
      exclusive.lock.assertHeld();
      assertThat(changed.locks().tryAcquire("prices", WRITE)).isEmpty();
      assertThat(changed.locks().tryAcquire("prices", READ)).isEmpty();
    }
    hold(changed, "prices", WRITE);
    assertThat(old.locks().tryAcquire("prices")).isEmpty();
  }

  @Test
  void aReaderWaitsForTheCommitOfAWriterThatHasLostItsLock() {
    outsider.createCounter();
    App writing = node();
    App reading = node();
    TransactionTemplate transaction = writing.transaction();
    AtomicReference<Task<Integer>> reader = new AtomicReference<>();
    beforeEachCommit(
        transaction,
        () -> {
          outsider.killHolder("prices");
          assertThat(inThread(() -> reading.locks().tryAcquire("prices", READ)).result()).isEmpty();
          reader.set(
              inThread(
                  () ->
                      reading
                          .locks()
                          .call(
                              "prices",
                              READ,
                              () ->
                                  reading
                                      .jdbc()
                                      .queryForObject(
                                          "SELECT MAX(total) FROM counter", Integer.class))));
          eventually(() -> assertThat(reading.waiters()).isOne());
        });

    assertThatThrownBy(
            () ->
                writing
                    .locks()
                    .run(
                        "prices",
                        WRITE.withInterruptOnLoss(false),
                        () ->
                            transaction.executeWithoutResult(
                                status -> writing.jdbc().update("UPDATE counter SET total = 7"))))
        .isInstanceOf(NamedLockLostException.class);

    assertThat(reader.get().result()).isEqualTo(7);
  }

  @Test
  void aReaderThatHasLostItsLockKeepsLocalWritersOutButNoReaders() {
    App node = node();
    Holder lost = hold(node, "prices", READ);
    outsider.killHolder("prices", Kind.READ);
    await(lost.interrupted);

    assertThat(node.locks().call("prices", READ, this::readers)).hasSize(1);
    assertThat(node.locks().tryAcquire("prices", WRITE)).isEmpty();
  }

  @Test
  void aCycleThroughAReaderIsFoundAsADeadlock() {
    List<NamedLocks> nodes = List.of(node().locks(), node().locks());
    CyclicBarrier bothHold = new CyclicBarrier(2);

    List<Task<String>> both =
        IntStream.range(0, 2)
            .mapToObj(
                i ->
                    inThread(
                        () ->
                            nodes
                                .get(i)
                                .call(
                                    "n" + i,
                                    READ,
                                    () -> {
                                      bothHold.await();
                                      return nodes.get(i).call("n" + (1 - i), WRITE, () -> "done");
                                    })))
            .toList();

    assertThat(both)
        .map(Task::failure)
        .filteredOn(Objects::nonNull)
        .singleElement()
        .isInstanceOf(NamedLockDeadlockException.class);
  }
}
