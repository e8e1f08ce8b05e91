package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** It looks at all the JVM's threads, so it runs alone. */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
@Tag("slow")
class ShutdownTest extends ServerTest {

  static class Farewell implements DisposableBean {
    @Autowired NamedLocks locks;
    boolean done;

    @Override
    public void destroy() {
      locks.run("farewell", () -> done = true);
    }
  }

  @Test
  void runningWorkFinishesThenWaitersFailAndNothingIsLeft() {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    outsider.createCounter();
    App node =
        app(Counter.class, Farewell.class)
            .with("spring.lifecycle.timeout-per-shutdown-phase=30s")
            .bean("listener", NamedLockListener.class, new NamedLockListener() {})
            .start();
    NamedLocks locks = node.locks();
    Counter counter = node.get(Counter.class);
    Farewell farewell = node.get(Farewell.class);
    outsider.take("busy");
    Task<HeldLock> waiter = inThread(() -> locks.acquire("busy", Duration.ofDays(1)));
    locks.acquire("lingering", LockOptions.defaults().withHoldAtLeast(Duration.ofDays(1))).close();
    outsider.awaitWaiter();
    CountDownLatch inside = latch();
    CountDownLatch go = latch();
    Task<Object> running =
        inThread(
            () ->
                counter.increment(
                    () -> {
                      inside.countDown();
                      await(go);
                    }));
    Task<Object> nested =
        inThread(
            () ->
                locks.run(
                    "outer",
                    () -> {
                      await(go);
                      locks.run("inner", locks::assertHeld);
                    }));
    await(inside);
    eventually(() -> assertThat(outsider.isFree("outer")).isFalse());

    Task<Object> closing = inThread(node::close);
    sleep(500);
    assertThat(closing.isDone() || outsider.isFree("counter")).isFalse();
    go.countDown();
    Stream.of(running, nested, closing).forEach(Task::result);

    assertThat(outsider.total()).isOne();
    assertThat(farewell.done).isTrue();
    assertThat(waiter.failure())
        .isInstanceOf(NamedLockUnavailableException.class)
        .hasMessageContaining("shutting down");
    assertThatThrownBy(() -> locks.acquire("late"))
        .isInstanceOf(NamedLockUnavailableException.class)
        .hasMessageContaining("shutting down");
    eventually(() -> assertThat(outsider.isFree("lingering")).isTrue());
    eventually(() -> assertThat(outsider.sessions()).isEmpty());
    eventually(
        () ->
            assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> !before.contains(thread))
                .noneMatch(thread -> thread.getName().startsWith("namedlock")));
  }

  @EnableScheduling
  static class Frequent {
    @Autowired AtomicInteger runs;

    @Scheduled(fixedRate = 100)
    @MysqlNamedLock("job")
    void run() {
      runs.incrementAndGet();
    }
  }

  @Test
  void aStoppedContextKeepsNoConnectionAndItsJobsGoOnWhenItStartsAgain() {
    AtomicInteger runs = new AtomicInteger();
    App node =
        app(Frequent.class)
            .bean("runs", AtomicInteger.class, runs)
            .with("spring.lifecycle.timeout-per-shutdown-phase=300ms")
            .start();
    Holder holder = hold(node, "a");
    outsider.take("busy");
    Task<HeldLock> waiter = inThread(() -> node.locks().acquire("busy", Duration.ofDays(1)));
    outsider.awaitWaiter();
    eventually(() -> assertThat(runs).hasPositiveValue());

    node.context.stop();

    assertThat(((Locker) node.locks()).engine().client().connections()).isZero();
    assertThat(waiter.failure()).isInstanceOf(NamedLockUnavailableException.class);
    assertThat(holder.leave()).isInstanceOf(NamedLockLostException.class);
    eventually(() -> assertThat(outsider.sessions()).isEmpty());
    sleep(500);
    assertThat(outsider.sessions()).isEmpty();
    int before = runs.get();
    node.context.start();
    eventually(() -> assertThat(runs).hasValueGreaterThan(before));
    node.locks().run("a", () -> assertThat(outsider.isFree("a")).isFalse());
  }

  @Test
  void aContextThatIsStoppingStartsNoWorkThatItWouldThenCutOff() {
    App node = app().with("spring.lifecycle.timeout-per-shutdown-phase=30s").start();
    Holder holder = hold(node, "a");
    Task<HeldLock> next = inThread(() -> node.locks().acquire("a", Duration.ofDays(1)));
    eventually(() -> assertThat(node.waiters()).isOne());

    Task<Object> stopping = inThread(node.context::stop);

    assertThat(next.failure()).isInstanceOf(NamedLockUnavailableException.class);
    assertThat(holder.leave()).isNull();
    stopping.result();
  }

  @Test
  void aContextThatIsStoppingWaitsForAReleaseThatIsOnItsWay() {
    Relay relay = relay();
    App node = app(relay).with("spring.lifecycle.timeout-per-shutdown-phase=30s").start();
    Holder holder = hold(node, "a");
    CountDownLatch releasing = latch();
    relay.onRequest(
        bytes -> {
          if (new String(bytes, StandardCharsets.ISO_8859_1).contains("RELEASE_LOCK")) {
            releasing.countDown();
            sleep(1500);
          }
          return bytes;
        });
    Task<Throwable> leaving = inThread(holder::leave);
    await(releasing);

    node.context.stop();

    assertThat(leaving.result()).isNull();
  }

  static class Tenant implements DisposableBean {
    final HeldLock lock;
    boolean heldToTheEnd;

    Tenant(NamedLocks locks) {
      lock = locks.acquire("tenant");
    }

    @Override
    public void destroy() {
      heldToTheEnd = lock.isHeld();
      lock.close();
    }
  }

  @Test
  void aClosingContextLeavesABeanItsLockUntilItIsDestroyed() {
    App node = app(Tenant.class).start();
    Tenant tenant = node.get(Tenant.class);

    node.close();

    assertThat(tenant.heldToTheEnd).isTrue();
  }

  @Test
  void workThatOutlastsTheTimeoutLosesItsLock() {
    App node = app().with("spring.lifecycle.timeout-per-shutdown-phase=300ms").start();
    Holder holder = hold(node, "a");
    node.close();
    await(holder.interrupted);
    assertThat(holder.leave())
        .isInstanceOf(NamedLockLostException.class)
        .hasMessageContaining("shutting down");
    eventually(() -> assertThat(outsider.isFree("a")).isTrue());
  }

  @Test
  void anApplicationThatTakesNoLockOpensNoConnectionAndStartsNoThread() {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    app().start();
    assertThat(outsider.sessions()).isEmpty();
    assertThat(Thread.getAllStackTraces().keySet())
        .filteredOn(thread -> !before.contains(thread))
        .noneMatch(thread -> thread.getName().startsWith("namedlock"));
  }
}
