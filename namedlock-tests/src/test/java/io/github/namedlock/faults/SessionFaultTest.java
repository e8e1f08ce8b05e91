package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inParallel;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.since;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.task.VirtualThreadTaskExecutor;

/** Killed sessions, failing statements and a faulty network. */
@Tag("any-boot")
class SessionFaultTest extends ServerTest {

  @ParameterizedTest
  @ValueSource(
      strings = {"plain", "autoReconnect", "multi-host", "loadbalance", "mariadb-sequential"})
  void aKilledSessionIsNoticedWithinTwoSecondsAndReplaced(String kind) {
    String host = server.host() + ":" + server.port();
    String url =
        switch (kind) {
          case "autoReconnect" -> "jdbc:mysql://%s/%s?autoReconnect=true&";
          case "multi-host" ->
              "jdbc:mysql://%1$s,%1$s/%2$s?failOverReadOnly=false&autoReconnect=true&";
          case "loadbalance" -> "jdbc:mysql:loadbalance://%1$s,%1$s/%2$s?";
          case "mariadb-sequential" ->
              "jdbc:mariadb:sequential://%1$s,%1$s/%2$s?transactionReplay=true&";
          default -> "jdbc:mysql://%s/%s?";
        };
    App node =
        app()
            .with(
                "spring.datasource.url="
                    + String.format(Locale.ROOT, url, host, database)
                    + "allowPublicKeyRetrieval=true")
            .start();
    Holder holder = hold(node, "a");
    long killedAt = System.nanoTime();
    outsider.killHolder("a");
    await(holder.interrupted);
    assertThat(Duration.ofNanos(holder.interruptedAt - killedAt)).isLessThan(Duration.ofSeconds(2));
    assertThat(holder.lock.isHeld()).isFalse();
    assertThat(node.locks().tryAcquire("a"))
        .as("local threads still wait for the method to end")
        .isEmpty();
    assertThat(holder.leave())
        .isInstanceOf(NamedLockLostException.class)
        .hasMessageContaining(database + ":a");
    node.locks().run("a", () -> assertThat(outsider.isFree("a")).isFalse());
  }

  @Test
  void aCallRightAfterAnUnnoticedKillSucceeds() {
    NamedLocks locks = app().start().locks();
    Long session = locks.call("a", () -> outsider.holder("a"));
    outsider.sql.execute("KILL " + session);
    eventually(() -> assertThat(outsider.sessions()).doesNotContain(session));
    try (HeldLock lock = locks.acquire("a", Duration.ZERO)) {
      assertThat(lock.isHeld() && !outsider.isFree("a")).isTrue();
    }
  }

  @Test
  void aLossIsAddedToTheMethodsOwnExceptionAndTheInterruptEndsWithTheCall() {
    outsider.createCounter();
    Counter counter = app(Counter.class).start().get(Counter.class);
    Throwable thrown =
        catchThrowable(
            () ->
                counter.increment(
                    () -> {
                      outsider.killHolder("counter");
                      sleep(30_000);
                    }));
    assertThat(thrown).hasMessage("interrupted");
    assertThat(thrown.getSuppressed()).singleElement().isInstanceOf(NamedLockLostException.class);
    assertThat(Thread.interrupted()).isFalse();
  }

  @Test
  void withoutInterruptOnLossTheWorkGoesOnAndCannotReenter() {
    NamedLocks locks = app().start().locks();
    HeldLock lock = locks.acquire("a", LockOptions.defaults().withInterruptOnLoss(false));
    outsider.killHolder("a");
    eventually(() -> assertThat(lock.isHeld()).isFalse());
    sleep(200);
    assertThatThrownBy(locks::assertHeld).isInstanceOf(NamedLockLostException.class);
    assertThatThrownBy(() -> locks.acquire("a")).isInstanceOf(NamedLockLostException.class);
    assertThatThrownBy(lock::close).isInstanceOf(NamedLockLostException.class);
  }

  @Test
  void aLockThatWasWaitedForIsWatchedAndOutlivesTheLease() {
    App node = app().with("namedlock.lease=3").start();
    outsider.take("a");
    Task<Holder> waiter = inThread(() -> hold(node, "a"));
    sleep(3200);
    outsider.release("a");
    Holder holder = waiter.result();
    sleep(3500);
    assertThat(holder.lock.isHeld() && !outsider.isFree("a")).isTrue();
    outsider.killHolder("a");
    await(holder.interrupted);
  }

  @Test
  void aStallOfFiveSecondsLosesNoLock() {
    Relay relay = relay();
    App node = app(relay).start();
    Holder direct = hold(node, "direct");
    outsider.take("waited");
    Task<Holder> waiter = inThread(() -> hold(node, "waited"));
    outsider.awaitWaiter();
    sleep(2500);
    outsider.release("waited");
    Holder waited = waiter.result();
    relay.set(Relay.Mode.STALL);
    Task<Object> meanwhile = inThread(() -> node.locks().acquire("new", Duration.ZERO).close());
    sleep(5000);
    relay.set(Relay.Mode.PASS);
    meanwhile.result();
    assertThat(direct.leave()).isNull();
    assertThat(waited.leave()).isNull();
  }

  /** A holder that does not stop uses up its notice before the node tries to connect again. */
  @ParameterizedTest
  @CsvSource({"false, PT0.5S, PT8S", "true, PT1S, PT9S"})
  void aSilentServerFailsCallsWithinTheStatedBound(
      boolean slowHolder, Duration timeout, Duration bound) {
    Relay relay = relay();
    App node = app(relay).with("namedlock.lease=3").start();
    NamedLocks locks = node.locks();
    locks.isFree("a");
    if (slowHolder) {
      hold(node, "slow");
    }
    relay.set(Relay.Mode.STALL);
    long start = System.nanoTime();
    assertThatThrownBy(() -> locks.acquire("a", timeout))
        .isInstanceOf(NamedLockUnavailableException.class);
    assertThat(since(start)).isLessThan(bound);
    relay.set(Relay.Mode.PASS);
    locks.run("a", () -> assertThat(outsider.isFree("a")).isFalse());
  }

  @Test
  void aStatementThatFailsInTheMiddleOfABatchFailsOnlyItsOwnCaller() {
    Relay relay = relay();
    App node = app(relay).start();
    Holder bystander = hold(node, "bystander");
    failOn(relay, "GET_LOCK('" + database + ":k8',0)", () -> true);
    relay.delay(Duration.ofMillis(10));
    inParallel(
        16,
        thread -> {
          for (int i = 0; i < 3; i++) {
            Throwable thrown = catchThrowable(() -> node.locks().run("k" + thread, () -> {}));
            assertThat(thrown == null ? null : thrown.getClass())
                .isEqualTo(thread == 8 ? NamedLockUnavailableException.class : null);
          }
        });
    assertThat(IntStream.range(0, 16)).allMatch(i -> outsider.isFree("k" + i));
    assertThat(bystander.leave()).isNull();
  }

  @Test
  void aReleaseThatFailsIsFinishedAndHidesNothing() {
    Relay relay = relay();
    App node = app(relay).start();
    Holder bystander = hold(node, "bystander");
    AtomicInteger releases = new AtomicInteger();
    failOn(relay, "RELEASE_LOCK('" + database + ":a')", () -> releases.incrementAndGet() == 1);
    RuntimeException own = new RuntimeException("own");
    assertThatThrownBy(
            () ->
                node.locks()
                    .run(
                        "a",
                        () -> {
                          throw own;
                        }))
        .isSameAs(own)
        .hasNoSuppressedExceptions();
    // A release that shared its statement with a heartbeat is tried alone, and cleaned up again.
    assertThat(releases.get()).isIn(2, 4);
    assertThat(outsider.isFree("a")).isTrue();
    assertThat(bystander.leave()).isNull();
  }

  @Test
  void aLockThatCannotBeReleasedGoesWithItsSession() {
    Relay relay = relay();
    NamedLocks locks = app(relay).start().locks();
    failOn(relay, "RELEASE_LOCK('" + database + ":a')", () -> true);
    RuntimeException own = new RuntimeException("own");
    assertThatThrownBy(
            () ->
                locks.run(
                    "a",
                    () -> {
                      throw own;
                    }))
        .isSameAs(own);
    eventually(() -> assertThat(outsider.isFree("a")).isTrue());
  }

  /** The server answers so if the name is taken between the look at it and the attempt. */
  @Test
  void aRefusalThatNamesNoHolderIsNotBusy() {
    Relay relay = relay();
    NamedLocks locks = app(relay).start().locks();
    AtomicInteger takes = new AtomicInteger();
    rewrite(relay, "GET_LOCK('" + database + ":a',0)", "0", () -> takes.incrementAndGet() == 1);
    try (HeldLock lock = locks.acquire("a", Duration.ZERO)) {
      assertThat(lock.isHeld() && !outsider.isFree("a")).isTrue();
    }
    assertThat(takes).hasValue(2);
  }

  /**
   * The other side's probe has the shadow for an instant. A wait without it would show no cycle.
   */
  @Test
  void aDeadlockProbeThatMissesItsShadowTakesItBeforeItWaits() throws Exception {
    Relay relay = relay();
    Relay watcher = closeLater(new Relay("127.0.0.1", relay.port()));
    NamedLocks locks = app(watcher).start().locks();

    String take = "GET_LOCK('" + Names.helper('s', database + ":a") + "',0)";
    String wait = "GET_LOCK('" + Names.helper('s', database + ":busy") + "',1)";
    AtomicInteger takes = new AtomicInteger();
    CompletableFuture<Integer> takesBeforeTheWait = new CompletableFuture<>();
    rewrite(relay, take, "0", () -> takes.incrementAndGet() == 1);
    onStatement(watcher, wait, () -> takesBeforeTheWait.complete(takes.get()));
    outsider.take("busy");
    Task<Object> caller = inThread(() -> locks.run("a", () -> locks.run("busy", () -> {})));
    assertThat(takesBeforeTheWait.get(30, TimeUnit.SECONDS)).isEqualTo(2);
    outsider.release("busy");
    caller.result();
  }

  static Stream<Named<ThreadFactory>> threads() {
    Stream<Named<ThreadFactory>> platform = Stream.of(Named.of("platform", Thread::new));
    return Runtime.version().feature() < 21
        ? platform
        : Stream.concat(
            platform,
            Stream.of(
                Named.of("virtual", new VirtualThreadTaskExecutor().getVirtualThreadFactory())));
  }

  @ParameterizedTest
  @MethodSource("threads")
  void anInterruptedWaiterOrHolderKeepsItsFlagAndHarmsNoOtherLock(ThreadFactory threads) {
    Relay relay = relay();
    App node = app(relay).start();
    Holder bystander = hold(node, "bystander");
    outsider.take("busy");
    Task<Boolean> waiter =
        new Task<>(
            threads,
            () -> {
              assertThatThrownBy(() -> node.locks().acquire("busy", Duration.ofDays(1)))
                  .isExactlyInstanceOf(NamedLockException.class)
                  .hasCauseInstanceOf(InterruptedException.class);
              return Thread.interrupted();
            });
    outsider.awaitWaiter();
    waiter.thread.interrupt();
    assertThat(waiter.result()).isTrue();
    outsider.release("busy");

    Task<Boolean> holder =
        new Task<>(
            threads,
            () -> {
              node.locks().run("a", () -> Thread.currentThread().interrupt());
              return Thread.interrupted();
            });
    assertThat(holder.result()).isTrue();
    assertThat(outsider.isFree("a")).isTrue();

    CountDownLatch inFlight = latch();
    CountDownLatch interrupted = latch();
    onStatement(
        relay,
        database + ":slow",
        () -> {
          inFlight.countDown();
          await(interrupted);
          sleep(100);
        });
    Task<Boolean> midStatement =
        new Task<>(
            threads,
            () -> {
              try {
                node.locks().run("slow", () -> {});
              } catch (NamedLockException e) {
                assertThat(e).hasCauseInstanceOf(InterruptedException.class);
              }
              return Thread.interrupted();
            });
    await(inFlight);
    midStatement.thread.interrupt();
    interrupted.countDown();
    assertThat(midStatement.result()).isTrue();
    node.locks().run("slow", () -> {});
    eventually(() -> assertThat(outsider.isFree("slow") && outsider.isFree("busy")).isTrue());
    assertThat(bystander.leave()).isNull();
  }
}
