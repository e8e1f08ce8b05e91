package io.github.namedlock.server;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inParallel;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

/** Many threads, many locks and few connections. It keeps both cores busy, so it runs alone. */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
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
    String guard = new Names("", "", "").of(database + ":counter", false).guard();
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

  @Test
  void aNameBeyondTheConnectionLimitStillWinsAgainstWaitersOnTheServer() {
    App crowded = app().with("namedlock.max-connections=3").start();
    List<NamedLocks> rivals = List.of(app().start().locks(), app().start().locks());
    AtomicBoolean over = new AtomicBoolean();
    Task<Object> contest =
        inThread(
            () ->
                inParallel(
                    2,
                    i -> {
                      while (!over.get()) {
                        rivals.get(i).run("hot", () -> sleep(20));
                      }
                    }));
    for (String name : List.of("stuck1", "stuck2")) {
      outsider.take(name);
      inThread(() -> crowded.locks().acquire(name, Duration.ofSeconds(60)));
    }
    eventually(() -> assertThat(outsider.waiting()).hasSize(3));
    try (HeldLock hot = crowded.locks().acquire("hot", Duration.ofSeconds(20))) {
      assertThat(hot.isHeld()).isTrue();
    } finally {
      over.set(true);
    }
    contest.result();
  }

  @Test
  void requestsThatArriveTogetherShareAStatement() {
    Relay relay = relay();
    NamedLocks locks = app(relay).start().locks();
    locks.isFree("a");
    AtomicInteger statements = new AtomicInteger();
    rewrite(relay, "_LOCK('" + database, "", () -> statements.incrementAndGet() < 0);
    locks.run("a", () -> {});
    assertThat(statements).as("a lone lock").hasValue(2);
    relay.delay(Duration.ofMillis(50));
    inParallel(32, thread -> locks.run("k" + thread, () -> {}));
    assertThat(statements.get()).isLessThan(2 + 32);
  }
}
