package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.internal.server.Futures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Re-entry, interrupts and the other things that belong to a thread. */
class ScopeTest extends EngineTest {

  private final LockEngine node = node();

  @AfterEach
  void clearInterrupt() {
    Thread.interrupted();
  }

  private LockScope acquireWith(LockOptions options, String name) {
    return call(node, request(options, PATIENT, name)).scope();
  }

  private static void awaitInterrupt() {
    long end = System.nanoTime() + SECONDS.toNanos(10);
    while (!Thread.currentThread().isInterrupted() && end - System.nanoTime() > 0) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(5));
    }
    assertThat(Thread.currentThread().isInterrupted()).isTrue();
  }

  private LockPlan plan(String... names) {
    Acquisition acquisition = node.acquisition(request(PATIENT, names));
    try {
      return acquisition.plan();
    } finally {
      acquisition.scope().close(true);
    }
  }

  @Test
  void aReenteredLockLastsUntilItsLastScopeEndsWhicheverThatIs() {
    LockScope outer = acquire(node, "a");
    LockScope inner = acquire(node, "b", "a");
    assertThat(node.held()).extracting(hold -> hold.name().onServer()).containsExactly("a", "b");

    leave(outer);
    assertThat(holder("a")).isPositive();
    leave(inner);

    assertThat(List.of(holder("a"), holder("b"))).containsOnly(0L);
    assertThat(node.held()).isEmpty();
  }

  @Test
  void aThreadReentersNeitherAnotherThreadsLockNorOneThatItHasDetached() {
    acquire(node, "own");
    later(node, PATIENT, "other").join();
    acquire(node, "detached").detach();

    assertThat(List.of("other", "detached"))
        .allMatch(
            name ->
                call(node, request(Duration.ZERO, name)).message().contains("held by this node"));
    assertThat(later(node, Duration.ZERO, "own").join().message())
        .contains("held by thread '" + Thread.currentThread().getName());
  }

  @Test
  void aLockThatOnlyATransactionKeepsIsNoMereReentry() {
    LockScope call = acquire(node, "a");
    List<LockScope> kept = new ArrayList<>();
    call.extend(call.holds(), kept);
    assertThat(plan("a").isReentryOnly()).isTrue();

    call.detach();
    assertThatThrownBy(() -> plan("a")).isInstanceOf(NamedLockDeadlockException.class);
    leave(call);

    assertThat(plan("a"))
        .returns(false, LockPlan::isReentryOnly)
        .returns(false, LockPlan::mayWait)
        .returns(call.holds().get(0).takenAt, LockPlan::lockedAt);
    assertThat(plan("a", "b").lockedAt()).isGreaterThan(call.holds().get(0).takenAt);
    leave(kept.get(0));
    assertThat(holder("a")).isZero();
  }

  @Test
  void aLossInterruptsTheHolderUntilItsOutermostScopeEnds() {
    LockScope outer = acquire(node, "a");
    LockScope inner = acquire(node, "b");

    node.client().current().lose("given up");
    awaitInterrupt();
    Futures.sleep(100);

    assertThatThrownBy(() -> plan("a")).isInstanceOf(NamedLockLostException.class);
    inner.close(true);
    assertThat(Thread.currentThread().isInterrupted()).isTrue();
    outer.close(true);
    assertThat(Thread.currentThread().isInterrupted()).isFalse();
    assertThat(outer.loss()).hasMessageContaining("given up");
  }

  @Test
  void someoneElsesInterruptOutlastsTheScope() {
    LockScope scope = acquire(node, "a");
    Thread.currentThread().interrupt();
    scope.interrupt.run();

    leave(scope);

    assertThat(Thread.currentThread().isInterrupted()).isTrue();
    assertThat(call(node, request(PATIENT, "a")).outcome()).isEqualTo("abandoned");
  }

  @Test
  void interruptAfterComesNoSoonerAndKeepsTheLock() {
    long start = System.nanoTime();
    LockScope scope =
        acquireWith(LockOptions.defaults().withInterruptAfter(Duration.ofMillis(300)), "a");

    awaitInterrupt();

    assertThat(System.nanoTime() - start).isGreaterThan(MILLISECONDS.toNanos(300));
    assertThat(holder("a")).isPositive();
    leave(scope);
  }

  @Test
  void workWithNoThreadIsToldThroughItsHandler() {
    CompletableFuture<NamedLockException> told = new CompletableFuture<>();
    later(node, PATIENT, "a").join().scope().onAbort(told::complete);
    Futures.sleep(120);
    assertThat(told).isNotDone();

    node.client().current().lose("given up");

    assertThat(told.join()).isInstanceOf(NamedLockLostException.class);
  }

  @Test
  void holdAtLeastKeepsALockAfterItsScopeButNotAfterItsLoss() {
    long start = System.nanoTime();
    leave(acquireWith(LockOptions.defaults().withHoldAtLeast(Duration.ofMillis(300)), "short"));
    leave(acquireWith(LockOptions.defaults().withHoldAtLeast(Duration.ofDays(1)), "long"));

    eventually(() -> holder("short") == 0);
    assertThat(System.nanoTime() - start).isGreaterThan(MILLISECONDS.toNanos(300));
    node.awaitRunningWork(Duration.ofDays(1));
    node.client().current().lose("given up");
    leave(acquire(node, "long"));
  }

  @Test
  void theShutdownWaitsForAnotherThreadsWorkAndNotForItsOwn() {
    acquire(node, "own");
    LockScope other = later(node, PATIENT, "other").join().scope();
    CompletableFuture.delayedExecutor(200, MILLISECONDS).execute(() -> other.close(false));

    node.awaitRunningWork(Duration.ofDays(1));

    assertThat(holder("other")).isZero();
  }

  @Test
  void theLockOfADeadThreadIsFreedAndALivingOnesIsNot() {
    LockScope living = acquire(node, "living");
    CompletableFuture<LockScope> dead =
        CompletableFuture.supplyAsync(
            () -> acquire(node, "dead"), work -> new Thread(work).start());

    assertThat(dead.join().firstLost()).isNull();
    eventually(() -> holder("dead") == 0);

    assertThat(dead.join().firstLost()).isNotNull();
    leave(living);
  }

  @Test
  void aGrantThatNoThreadTakesUpIsFreedAfterTheLeaseAndOneThatWasTakenUpIsNot() {
    lease = Duration.ofSeconds(3);
    LockEngine brief = node();
    LockScope taken = later(brief, PATIENT, "taken up").join().scope();
    LockScope dropped = later(brief, PATIENT, "dropped").join().scope();
    brief.attach(taken);
    taken.detach();

    eventually(() -> holder("dropped") == 0);

    brief.attach(dropped);
    assertThat(dropped.hasEnded()).isTrue();
    assertThat(brief.holdsAny() || taken.hasEnded()).isFalse();
  }

  @Test
  void oneOfTwoCallsThatWaitForEachOtherIsTold() {
    CountDownLatch bothHold = new CountDownLatch(2);
    IntFunction<String> side =
        i -> {
          LockScope own = acquire(node, "n" + i);
          bothHold.countDown();
          eventually(() -> bothHold.getCount() == 0);
          Call second = call(node, request(PATIENT, "n" + (1 - i)));
          second.scope().close(true);
          leave(own);
          return second.outcome();
        };
    CompletableFuture<String> other =
        CompletableFuture.supplyAsync(() -> side.apply(1), node.threads());

    assertThat(List.of(side.apply(0), other.join()))
        .containsExactlyInAnyOrder("deadlock", "acquired");
  }
}
