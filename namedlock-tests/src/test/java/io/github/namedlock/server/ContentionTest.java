package io.github.namedlock.server;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inParallel;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

/** Many threads, many locks and few connections. It keeps both cores busy, so it runs alone. */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
@Tag("any-boot")
@Tag("slow")
class ContentionTest extends ServerTest {

  @Test
  void twoNodesWithPoolsOfOneLoseNoIncrement() {
    outsider.createCounter();
    List<App> nodes =
        Stream.generate(
                () ->
                    app(Counter.class).with("spring.datasource.hikari.maximum-pool-size=1").start())
            .limit(2)
            .toList();
    inParallel(
        32,
        thread ->
            IntStream.range(0, 50)
                .forEach(i -> nodes.get(thread % 2).get(Counter.class).increment(() -> {})));
    assertThat(outsider.total()).isEqualTo(1600);
    String guard = new Spelling("", "", "").of(database + ":counter", false).guard();
    for (App node : nodes) {
      assertThat(
              node.jdbc()
                  .queryForMap(
                      "SELECT IS_USED_LOCK(?) a, IS_USED_LOCK(?) b", database + ":counter", guard)
                  .values())
          .containsOnlyNulls();
      assertThat(node.hasDefaultWaitTimeout()).isTrue();
    }
  }

  @Test
  void connectionsStayWithinTheLimitHoweverManyLocksAreHeldOrAwaited() {
    App node = app().with("namedlock.max-connections=4").start();
    List<String> many = IntStream.range(0, 3000).mapToObj(i -> "held" + i).toList();
    try (HeldLock held = node.locks().acquire(many, LockOptions.defaults())) {
      assertThat(outsider.sessions()).containsExactly(outsider.holder("held2999"));
      IntStream.range(0, 30).forEach(i -> outsider.take("awaited" + i));
      CountDownLatch allInside = new CountDownLatch(30);
      CountDownLatch leave = latch();
      List<Task<Object>> waiters =
          IntStream.range(0, 30)
              .mapToObj(
                  i ->
                      inThread(
                          () ->
                              node.locks()
                                  .run(
                                      "awaited" + i,
                                      () -> {
                                        allInside.countDown();
                                        await(leave);
                                      })))
              .toList();
      eventually(() -> assertThat(outsider.waiting()).hasSize(3));
      for (int i = 0; i < 30; i++) {
        sleep(40);
        assertThat(outsider.sessions()).hasSizeLessThanOrEqualTo(4);
        outsider.release("awaited" + i);
      }
      await(allInside);
      assertThat(outsider.sessions()).hasSizeLessThanOrEqualTo(4);
      leave.countDown();
      waiters.forEach(Task::result);
      held.assertHeld();
    }
    assertThat(many).allMatch(outsider::isFree);
    eventually(() -> assertThat(outsider.sessions()).hasSize(1));
  }

  @Test
  void shortWaitsForOneNameShareOneSession() {
    NamedLocks locks = app().start().locks();
    outsider.take("a");
    for (int i = 0; i < 10; i++) {
      assertThat(locks.tryAcquire("a", LockOptions.defaults().withTimeout(Duration.ofMillis(50))))
          .isEmpty();
    }
    assertThat(outsider.waiting()).hasSizeLessThanOrEqualTo(1);
  }

  @Test
  void neitherOfTwoBusyNodesStarves() {
    List<NamedLocks> nodes = List.of(app().start().locks(), app().start().locks());
    nodes.forEach(locks -> locks.isFree("a"));
    AtomicIntegerArray turns = new AtomicIntegerArray(2);
    inParallel(
        16,
        thread -> {
          while (turns.get(0) + turns.get(1) < 1500) {
            nodes
                .get(thread % 2)
                .run(
                    "a",
                    () -> {
                      turns.incrementAndGet(thread % 2);
                      sleep(1);
                    });
          }
        });
    assertThat(List.of(turns.get(0), turns.get(1))).allMatch(count -> count > 450);
  }

  /** Has a node get a lock that two others always wait for on the server. */
  private void assertWinsAHotName(App node) {
    List<NamedLocks> rivals = List.of(app().start().locks(), app().start().locks());
    AtomicBoolean over = new AtomicBoolean();
    AtomicInteger turns = new AtomicInteger();
    Task<Object> contest =
        inThread(
            () ->
                inParallel(
                    2,
                    i -> {
                      while (!over.get()) {
                        rivals.get(i).run("hot", () -> sleep(20));
                        turns.incrementAndGet();
                      }
                    }));
    eventually(() -> assertThat(turns).hasValueGreaterThan(20));

    try {
      for (int i = 0; i < 3; i++) {
        node.locks()
            .run(
                "hot",
                LockOptions.defaults().withTimeout(Duration.ofSeconds(20)),
                node.locks()::assertHeld);
      }
    } finally {
      over.set(true);
    }
    contest.result();
  }

  @Test
  void aNameBeyondTheConnectionLimitStillWinsAgainstWaitersOnTheServer() {
    App crowded = app().with("namedlock.max-connections=3").start();
    for (String name : List.of("stuck1", "stuck2")) {
      outsider.take(name);
      inThread(() -> crowded.locks().acquire(name, Duration.ofSeconds(60)));
    }
    eventually(() -> assertThat(outsider.waiting()).hasSize(2));

    assertWinsAHotName(crowded);
  }

  private List<Holder> holdAllSpareSessions(App node) {
    List<Holder> holders = new ArrayList<>();
    List<Task<Holder>> waiters = new ArrayList<>();
    for (int i = 0; i < 7; i++) {
      String name = "long" + i;
      outsider.take(name);
      waiters.add(inThread(() -> hold(node, name)));
    }
    eventually(() -> assertThat(outsider.waiting()).hasSize(7));
    IntStream.range(0, 7).forEach(i -> outsider.release("long" + i));
    waiters.forEach(waiter -> holders.add(waiter.result()));
    return holders;
  }

  @Test
  void soDoesOneWhenLongHoldsHaveAllTheSpareSessions() {
    App node = app().start();
    List<Holder> holders = holdAllSpareSessions(node);

    assertWinsAHotName(node);

    assertThat(((Locker) node.locks()).engine().client().connections()).isLessThanOrEqualTo(8);
    assertThat(holders).allMatch(holder -> holder.leave() == null);
  }

  @Test
  void aSessionThatHoldsOneLockAndWaitsForAnotherKeepsItsLeaseAndStillReleases() {
    App node = app().with("namedlock.lease=3", "namedlock.timeout=60").start();
    List<Holder> holders = holdAllSpareSessions(node);
    outsider.take("busy");
    Task<Holder> waiter = inThread(() -> hold(node, "busy"));
    outsider.awaitWaiter();
    sleep(3500);

    assertThat(holders).allMatch(holder -> holder.leave() == null);
    assertThat(IntStream.range(0, 7)).allMatch(i -> outsider.isFree("long" + i));
    outsider.release("busy");
    assertThat(waiter.result().leave()).isNull();
  }

  /** MariaDB slows with each name that a session has, and that must not cost the lease. */
  @Test
  void theLargestCallsCostNoOtherLockAndALargerOneIsRefusedAtOnce() {
    App node = app().with("namedlock.lease=6").start();
    Holder bystander = hold(node, "bystander");
    IntFunction<List<String>> names =
        call -> IntStream.range(0, 10_000).mapToObj(i -> call + ":" + i).toList();

    try (HeldLock first = node.locks().acquire(names.apply(1), LockOptions.defaults());
        HeldLock second = node.locks().acquire(names.apply(2), LockOptions.defaults())) {
      assertThat(first.isHeld() && second.isHeld() && !outsider.isFree("2:9999")).isTrue();
    }
    assertThatThrownBy(
            () -> node.locks().acquire(Collections.nCopies(10_001, "a"), LockOptions.defaults()))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessage("One call can take 10000 locks, but this one names 10001");

    assertThat(List.of("1:0", "2:9999")).allMatch(outsider::isFree);
    assertThat(bystander.leave()).isNull();
  }

  @Test
  void requestsThatArriveTogetherShareAStatement() {
    Relay relay = relay();
    NamedLocks locks = app(relay).start().locks();
    locks.isFree("a");
    AtomicInteger statements = new AtomicInteger();
    onStatement(relay, "_LOCK('" + database, statements::incrementAndGet);
    locks.run("a", () -> {});
    assertThat(statements).as("a lone lock").hasValue(2);
    relay.delay(Duration.ofMillis(50));
    inParallel(32, thread -> locks.run("k" + thread, () -> {}));
    assertThat(statements.get()).isLessThan(2 + 32);
  }
}
