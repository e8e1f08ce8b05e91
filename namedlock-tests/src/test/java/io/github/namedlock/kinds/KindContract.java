package io.github.namedlock.kinds;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inParallel;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockHolder;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.observe.NamedLocksEndpoint;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.Kind;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/**
 * What every kind of lock does alike. {@code KindProcessTest} has the faults of whole processes.
 */
abstract class KindContract extends ServerTest {

  private final Kind kind;

  KindContract(Kind kind) {
    this.kind = kind;
  }

  /** One permit is left, so that one holder keeps a rival out, as with the other kinds. */
  @BeforeEach
  void takeTheOtherPermit() {
    outsider.takeSlot(kind.lock, 'p', 0);
  }

  private App node(String... properties) {
    return app(Work.of(kind)).with(properties).start();
  }

  private Long holder() {
    return outsider.holder(kind.lock, kind);
  }

  private Task<Object> queuedRival(App node) {
    Task<Object> rival =
        inThread(
            () ->
                node.locks()
                    .run(
                        kind.lock,
                        kind.rival().withTimeout(Duration.ofMinutes(1)),
                        node.locks()::assertHeld));
    eventually(() -> assertThat(node.waiters()).isOne());
    return rival;
  }

  @Test
  void aHolderKeepsRivalsOnEveryNodeOutUntilItLeaves() {
    App first = node();
    App second = node();
    Holder holder = hold(first, kind.lock, kind.options);

    assertThat(holder()).isNotNull();
    assertThat(holder.lock.name()).isEqualTo(database + ":" + kind.lock);
    assertThat(first.locks().tryAcquire(kind.lock, kind.rival())).isEmpty();
    assertThatThrownBy(
            () ->
                second.locks().acquire(kind.lock, kind.rival().withTimeout(Duration.ofMillis(20))))
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining(kind.lock);
    List<Task<Object>> rivals = List.of(queuedRival(first), queuedRival(second));
    assertThat(holder.leave()).isNull();
    rivals.forEach(Task::result);
    eventually(() -> assertThat(holder()).isNull());
  }

  @Test
  void itIsReenteredWhileARivalWaitsAndReleasedByTheOuterCall() {
    App node = node();
    App other = node();
    Work work = node.get(Work.class);

    Object rival =
        work.run(
            () -> {
              Long session = holder();
              Task<Object> waiting = queuedRival(other);
              eventually(() -> assertThat(outsider.holder(kind.lock)).isNotNull());
              assertThat(work.run(this::holder)).isEqualTo(session).isNotNull();
              assertThat(holder()).isEqualTo(session);
              assertThat(waiting.isDone()).isFalse();
              return waiting;
            });

    ((Task<?>) rival).result();
  }

  @Test
  void aKilledSessionInterruptsItsHolderAndLetsARivalIn() {
    App node = node();
    Holder holder = hold(node, kind.lock, kind.options);
    Task<Object> rival = queuedRival(node());

    outsider.killHolder(kind.lock, kind);

    rival.result();
    await(holder.interrupted);
    assertThat(holder.lock.isHeld()).isFalse();
    assertThat(holder.leave())
        .isInstanceOf(NamedLockLostException.class)
        .hasMessageContaining(":" + kind.lock + "'");
    assertThat(node.get(Work.class).run(this::holder)).isNotNull();
  }

  @Test
  void aCutOffHolderIsInterruptedBeforeARivalStarts() {
    Relay relay = relay();
    Holder holder = hold(app(relay).with("namedlock.lease=3").start(), kind.lock, kind.options);
    NamedLocks other = node().locks();

    relay.set(Relay.Mode.STALL_ANSWERS);

    long uninterrupted =
        other.call(
            kind.lock,
            kind.rival().withTimeout(Duration.ofMinutes(1)),
            holder.interrupted::getCount);
    assertThat(uninterrupted).isZero();
    relay.set(Relay.Mode.PASS);
  }

  @Test
  void aTransactionCannotCommitOnceItsLockIsLost() {
    outsider.createCounter();
    App node = node();
    Runnable write = () -> node.jdbc().update("UPDATE counter SET total = total + 1");
    LockOptions undisturbed = kind.options.withInterruptOnLoss(false);
    node.locks().run(kind.lock, undisturbed, () -> node.inTransaction(write));

    assertThatThrownBy(
            () ->
                node.locks()
                    .run(
                        kind.lock,
                        undisturbed,
                        () ->
                            node.inTransaction(
                                () -> {
                                  write.run();
                                  outsider.killHolder(kind.lock, kind);
                                })))
        .isInstanceOf(NamedLockLostException.class)
        .hasMessageContaining("rolled back");

    assertThat(outsider.total()).isOne();
  }

  @Test
  void aCallersTransactionKeepsItUntilItsEnd() {
    App node = node();

    node.inTransaction(
        () -> {
          node.get(Work.class).run(() -> "done");
          assertThat(holder()).isNotNull();
        });

    assertThat(holder()).isNull();
  }

  @Test
  void anInterruptedWaiterLeavesNothingBehind() {
    App node = node();
    Holder holder = hold(node(), kind.lock, kind.options);
    Task<Object> rival = queuedRival(node);

    rival.thread.interrupt();

    assertThat(rival.failure())
        .isExactlyInstanceOf(NamedLockException.class)
        .hasCauseInstanceOf(InterruptedException.class);
    assertThat(holder.leave()).isNull();
    eventually(
        () -> {
          assertThat(holder()).isNull();
          assertThat(outsider.isFree(kind.lock)).isTrue();
        });
  }

  @Test
  void aHolderIsInterruptedWhenItsTimeIsUpAndKeepsTheLock() {
    Holder holder = hold(node(), kind.lock, kind.options.withInterruptAfter(Duration.ofMillis(50)));

    await(holder.interrupted);

    assertThat(holder()).isNotNull();
    assertThat(holder.leave()).isNull();
  }

  @Test
  void holdAtLeastKeepsItAfterTheCall() {
    App node = node();

    node.locks().run(kind.lock, kind.options.withHoldAtLeast(Duration.ofSeconds(2)), () -> {});

    assertThat(holder()).isNotNull();
    assertThat(node.locks().tryAcquire(kind.lock, kind.rival())).isEmpty();
    eventually(() -> assertThat(holder()).isNull());
  }

  @Test
  void aShutdownWaitsForTheHolderAndThenLeavesNothing() {
    App node = node("spring.lifecycle.timeout-per-shutdown-phase=1m");
    Holder holder = hold(node, kind.lock, kind.options);

    Task<Object> closing = inThread(node::close);
    sleep(300);

    assertThat(closing.isDone()).isFalse();
    assertThat(holder.leave()).isNull();
    closing.result();
    assertThat(holder()).isNull();
    eventually(() -> assertThat(outsider.sessions()).isEmpty());
  }

  @Test
  void aShutdownTurnsWaitersAway() {
    hold(node(), kind.lock, kind.options);
    App node = node();
    Task<Object> rival = queuedRival(node);

    node.close();

    assertThat(rival.failure()).isInstanceOf(NamedLockUnavailableException.class);
  }

  @Test
  void aFutureKeepsItUntilItCompletes() {
    CompletableFuture<Object> work = new CompletableFuture<>();

    CompletableFuture<?> result = (CompletableFuture<?>) node().get(Work.class).run(() -> work);

    assertThat(holder()).isNotNull();
    work.complete("done");
    assertThat(result.join()).isEqualTo("done");
    assertThat(holder()).isNull();
  }

  @Test
  void aPublisherWaitsWithoutAThreadAndGivesItUpWhenCancelled() {
    App node = node();
    Holder rival = hold(node(), kind.lock, kind.rival());
    CountDownLatch started = latch();

    Disposable subscription =
        node.get(Work.class)
            .publish(Mono.never().doOnSubscribe(s -> started.countDown()))
            .subscribe();

    eventually(() -> assertThat(node.waiters()).isOne());
    assertThat(started.getCount()).isOne();
    rival.leave();
    await(started);
    assertThat(holder()).isNotNull();
    subscription.dispose();
    eventually(() -> assertThat(holder()).isNull());
  }

  @Test
  void aPoolOfOneIsEnough() {
    outsider.createCounter();
    App node = node("spring.datasource.hikari.maximum-pool-size=1");
    Runnable write = () -> node.jdbc().update("UPDATE counter SET total = total + 1");

    inParallel(6, i -> node.locks().run(kind.lock, kind.options, () -> node.inTransaction(write)));

    assertThat(outsider.total()).isEqualTo(6);
  }

  @Test
  void severalNamesAreTakenAllOrNone() {
    NamedLocks locks = node().locks();
    List<String> names = List.of("a", kind.lock, "z");
    Holder rival = hold(node(), kind.lock, kind.rival());

    assertThat(locks.tryAcquire(names, kind.options)).isEmpty();
    assertThat(outsider.holder("a", kind)).isNull();
    assertThat(outsider.holder("z", kind)).isNull();
    rival.leave();
    try (HeldLock all = locks.acquire(names, kind.options)) {
      all.assertHeld();
      assertThat(names).allMatch(name -> outsider.holder(name, kind) != null);
    }
  }

  @Test
  void anUnprefixedNameIsSharedWithOtherApplications() {
    App other = app().with("namedlock.prefix=elsewhere:").start();
    hold(node(), kind.lock, kind.options);

    assertThat(
            other.locks().tryAcquire(database + ":" + kind.lock, kind.rival().withPrefixed(false)))
        .isEmpty();
  }

  @Test
  void itWorksInProcess() {
    String[] inProcess = {
      "namedlock.mode=in-process",
      "namedlock.prefix=" + database + ":",
      "spring.datasource.url=jdbc:h2:mem:" + database
    };
    App first = node(inProcess);
    App second = node(inProcess);
    if (kind == Kind.PERMIT) {
      hold(second, kind.lock, kind.options);
    }
    Holder holder = hold(first, kind.lock, kind.options);

    assertThat(holder()).isNull();
    assertThat(second.locks().tryAcquire(kind.lock, kind.rival())).isEmpty();
    Task<Object> rival = queuedRival(second);
    holder.leave();
    rival.result();
  }

  @Test
  void theMetricsAndTheEndpointShowIt() {
    App node = node("management.endpoints.web.exposure.include=namedlocks");
    SimpleMeterRegistry meters = new SimpleMeterRegistry();
    node.get(MeterBinder.class).bindTo(meters);
    NamedLocksEndpoint endpoint = node.get(NamedLocksEndpoint.class);

    node.get(Work.class)
        .run(
            () -> {
              assertThat(meters.get("namedlock.held").gauge().value()).isOne();
              assertThat(endpoint.summary().locks())
                  .extracting("name", "mode", "permits", "holders")
                  .containsExactly(
                      tuple(
                          database + ":" + kind.lock,
                          kind.options.mode(),
                          kind.options.permits(),
                          1));
              NamedLocksEndpoint.Lookup lookup = endpoint.holders(kind.lock).prefixed();
              List<LockHolder> holders =
                  switch (kind) {
                    case PERMIT -> lookup.permits();
                    case READ -> lookup.readers();
                    default -> List.of(lookup.holder());
                  };
              assertThat(holders).map(LockHolder::connectionId).contains(holder());
              assertThat(node.locks().holder(kind.lock, kind.options).orElseThrow()).isIn(holders);
              return "done";
            });

    assertThat(
            meters
                .get("namedlock.wait")
                .tags("name", kind.lock, "outcome", "acquired")
                .timer()
                .count())
        .isOne();
    eventually(
        () ->
            assertThat(meters.get("namedlock.hold").tag("name", kind.lock).timer().count())
                .isOne());
    assertThat(meters.get("namedlock.held").gauge().value()).isZero();
  }
}
