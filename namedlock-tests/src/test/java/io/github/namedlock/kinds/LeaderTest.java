package io.github.namedlock.kinds;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.github.namedlock.Leadership;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.observe.NamedLocksEndpoint;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import jakarta.annotation.PreDestroy;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.LazyInitializationBeanFactoryPostProcessor;
import org.springframework.context.Lifecycle;

class LeaderTest extends ServerTest {

  /** What the tasks have done, as "start 3" and "end 3". */
  private final BlockingQueue<String> events = new LinkedBlockingQueue<>();

  /** An element makes the leader's task end: by throwing it, or by returning. */
  private final BlockingQueue<Optional<Exception>> endings = new LinkedBlockingQueue<>();

  private Leadership stand(App node, int number) {
    return node.locks()
        .lead(
            "outbox",
            () -> {
              node.locks().assertHeld();
              events.add("start " + number);
              try {
                Optional<Exception> ending = endings.take();
                if (ending.isPresent()) {
                  throw ending.get();
                }
              } finally {
                events.add("end " + number);
              }
            });
  }

  private String next() throws InterruptedException {
    return events.poll(30, SECONDS);
  }

  private int nextLeader() throws InterruptedException {
    String event = next();
    assertThat(event).startsWith("start ");
    return Integer.parseInt(event.substring(6));
  }

  @Test
  void oneOfFiveLeadsAndHandsOverToASessionThatWaitsOnTheServer() throws Exception {
    List<Leadership> all = IntStream.range(0, 5).mapToObj(i -> stand(app().start(), i)).toList();
    int first = nextLeader();
    eventually(() -> assertThat(outsider.waiting()).hasSize(4));
    assertThat(all).filteredOn(Leadership::isLeader).containsExactly(all.get(first));

    all.get(first).close();
    assertThat(events.poll()).isEqualTo("end " + first);
    assertThat(all.get(first).isLeader()).isFalse();
    int leader = nextLeader();
    for (Optional<Exception> ending :
        List.of(Optional.<Exception>of(new IOException("broken")), Optional.<Exception>empty())) {
      endings.add(ending);
      assertThat(next()).isEqualTo("end " + leader);
      int former = leader;
      leader = nextLeader();
      assertThat(leader).isNotIn(first, former);
    }

    eventually(() -> assertThat(outsider.waiting()).hasSize(3));
    assertThat(all).filteredOn(Leadership::isLeader).containsExactly(all.get(leader));
    assertThat(events).isEmpty();
  }

  @Test
  void aCutOffLeaderIsInterruptedBeforeTheNextStartsAndStandsAgain() throws Exception {
    Relay relay = relay();
    Leadership cutOff = stand(app(relay).with("namedlock.lease=3").start(), 0);
    assertThat(nextLeader()).isZero();
    Leadership other = stand(app().start(), 1);

    relay.set(Relay.Mode.STALL);

    assertThat(List.of(next(), next())).containsExactly("end 0", "start 1");
    assertThat(cutOff.isLeader()).isFalse();
    relay.set(Relay.Mode.PASS);
    other.close();
    assertThat(List.of(next(), next())).containsExactly("end 1", "start 0");
  }

  @Test
  void aLeaderWhoseSessionIsKilledIsInterruptedAndLeadsAgain() throws Exception {
    stand(app().with("spring.datasource.hikari.maximum-pool-size=1").start(), 0);
    nextLeader();

    outsider.killHolder("outbox");

    assertThat(List.of(next(), next())).containsExactly("end 0", "start 0");
    assertThat(outsider.isFree("outbox")).isFalse();
  }

  @Test
  void aTaskThatKeepsFailingIsStartedOnceASecondAtMost() {
    List<Long> starts = new CopyOnWriteArrayList<>();

    app()
        .start()
        .locks()
        .lead(
            "outbox",
            () -> {
              starts.add(System.nanoTime());
              Thread.currentThread().interrupt();
              throw new AssertionError("always");
            });

    eventually(() -> assertThat(starts).hasSizeGreaterThan(2));
    assertThat(Duration.ofNanos(starts.get(2) - starts.get(0)))
        .isGreaterThanOrEqualTo(Duration.ofSeconds(2));
  }

  private static Leadership leadUntil(CompletableFuture<Void> end, App node) {
    CountDownLatch started = latch();
    Leadership deafToInterrupts =
        node.locks()
            .lead(
                "outbox",
                () -> {
                  started.countDown();
                  end.join();
                });
    await(started);
    return deafToInterrupts;
  }

  @Test
  void aTaskThatIgnoresItsInterruptKeepsTheLock() {
    CompletableFuture<Void> end = new CompletableFuture<>();
    Leadership deaf =
        leadUntil(end, app().with("spring.lifecycle.timeout-per-shutdown-phase=200ms").start());

    deaf.close();

    assertThat(deaf.isLeader()).isFalse();
    assertThat(outsider.isFree("outbox")).isFalse();
    end.complete(null);
    eventually(() -> assertThat(outsider.isFree("outbox")).isTrue());
  }

  @Test
  void aTaskMayWithdrawItself() {
    CompletableFuture<Leadership> own = new CompletableFuture<>();
    AtomicInteger ended = new AtomicInteger();

    own.complete(
        app()
            .with("spring.lifecycle.timeout-per-shutdown-phase=1h")
            .start()
            .locks()
            .lead(
                "outbox",
                () -> {
                  own.join().close();
                  ended.incrementAndGet();
                }));

    eventually(() -> assertThat(ended).hasValue(1));
    sleep(1500);
    assertThat(ended).hasValue(1);
    assertThat(outsider.isFree("outbox")).isTrue();
  }

  @Test
  void everyCloseAndTheShutdownWaitForATaskThatIsSlowToEnd() {
    CompletableFuture<Void> end = new CompletableFuture<>();
    App node = app().with("spring.lifecycle.timeout-per-shutdown-phase=1h").start();
    Leadership slow = leadUntil(end, node);
    Task<Object> first = inThread(slow::close);
    eventually(() -> assertThat(slow.isLeader()).isFalse());

    List<Task<Object>> all =
        List.of(
            first,
            inThread(slow::close),
            inThread(() -> node.context.getBean("namedLockLeaders", Lifecycle.class).stop()));

    sleep(300);
    assertThat(all).noneMatch(Task::isDone);
    end.complete(null);
    all.forEach(Task::result);
  }

  @Test
  void aLeadershipBeanStandsUnderLazyInitialization() throws Exception {
    App node = app();
    node.context.addBeanFactoryPostProcessor(new LazyInitializationBeanFactoryPostProcessor());
    node.context.registerBean(Leadership.class, () -> stand(node, 0));

    node.start();

    assertThat(nextLeader()).isZero();
  }

  static class Relaying {
    final List<String> seen = new CopyOnWriteArrayList<>();

    Relaying(NamedLocks locks) {
      locks.lead(
          "outbox",
          () -> {
            seen.add("started");
            try {
              Thread.sleep(Long.MAX_VALUE);
            } finally {
              seen.add("ended");
            }
          });
      sleep(500);
      seen.add("constructed");
    }

    @PreDestroy
    void destroy() {
      seen.add("destroyed");
    }
  }

  @Test
  void aTaskRunsOnlyWhileItsContextDoes() {
    App node = app(Relaying.class).with("spring.lifecycle.timeout-per-shutdown-phase=1h").start();
    List<String> seen = node.get(Relaying.class).seen;
    eventually(() -> assertThat(seen).containsExactly("constructed", "started"));

    node.context.stop();
    assertThat(outsider.isFree("outbox")).isTrue();
    node.context.start();
    eventually(() -> assertThat(seen).hasSize(4));
    node.close();

    assertThat(seen)
        .containsExactly("constructed", "started", "ended", "started", "ended", "destroyed");
    assertThat(outsider.isFree("outbox")).isTrue();
  }

  @Test
  void itWorksInProcessAndShowsInTheMetricsAndTheEndpoint() throws Exception {
    App node =
        app()
            .with(
                "namedlock.mode=in-process",
                "namedlock.prefix=" + database,
                "management.endpoints.web.exposure.include=namedlocks")
            .start();
    SimpleMeterRegistry meters = new SimpleMeterRegistry();
    node.get(MeterBinder.class).bindTo(meters);
    Leadership first = stand(node, 0);
    nextLeader();
    stand(node, 1);
    sleep(10);

    assertThat(node.get(NamedLocksEndpoint.class).summary().leaders())
        .extracting("name", "leader")
        .containsExactly(tuple("outbox", true), tuple("outbox", false));
    assertThat(meters.get("namedlock.leading").gauge().value()).isOne();
    assertThat(meters.get("namedlock.oldest.hold").gauge().value()).isZero();
    first.close();
    assertThat(List.of(next(), next())).containsExactly("end 0", "start 1");
  }
}
