package io.github.namedlock.methods;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.OnBusy;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Work that outlives the call. */
class AsynchronousTest extends ServerTest {

  @EnableAsync
  static class Work {
    @Async
    @MysqlNamedLock("a")
    public Future<String> async(Callable<String> body) throws Exception {
      FutureTask<String> task = new FutureTask<>(body);
      task.run();
      return task;
    }

    @Async
    @MysqlNamedLock(value = "a", interruptAfter = "10ms")
    public Future<String> passOn(Future<String> task) {
      return task;
    }

    @MysqlNamedLock(value = "a", timeout = "0", onBusy = OnBusy.SKIP)
    public CompletionStage<String> stage(CompletionStage<String> stage) {
      return stage;
    }

    @MysqlNamedLock("a")
    public Object anything(Object result) {
      return result;
    }

    @MysqlNamedLock(value = "a", timeout = "${wait:60}")
    public Mono<String> mono(Supplier<Mono<String>> body) {
      return body.get();
    }

    @MysqlNamedLock(value = "a", timeout = "0", onBusy = OnBusy.SKIP)
    public Flux<String> flux(Flux<String> flux) {
      return flux;
    }

    @MysqlNamedLock(value = "a", interruptAfter = "100ms")
    public Mono<String> endless() {
      return Mono.never();
    }
  }

  private App node;
  private Work work;

  @BeforeEach
  void startNode() {
    node = app(Work.class).start();
    work = node.get(Work.class);
  }

  @Test
  void anAsyncMethodWaitsAndHoldsOnItsWorker() throws Exception {
    outsider.take("a");
    Future<String> result =
        work.async(
            () -> {
              node.locks().assertHeld();
              return Thread.currentThread().getName();
            });
    outsider.awaitWaiter();
    outsider.release("a");
    assertThat(result.get()).startsWith("task-");
    assertThat(outsider.isFree("a")).isTrue();
  }

  @Test
  void anInterruptDoesNotReleaseUnderATaskThatGoesOn() throws Exception {
    FutureTask<String> task = new FutureTask<>(() -> "done");
    Future<String> result = work.passOn(task);
    eventually(() -> assertThat(outsider.isFree("a")).isFalse());
    sleep(300);
    assertThat(outsider.isFree("a")).isFalse();
    task.run();
    assertThat(result.get()).isEqualTo("done");
  }

  @Test
  void aStageReleasesOnErrorAndWhenTheMethodsOwnIsCancelled() {
    CompletableFuture<String> failing = new CompletableFuture<>();
    CompletableFuture<String> result =
        work.stage(failing.minimalCompletionStage()).toCompletableFuture();
    assertThat(work.stage(failing).toCompletableFuture().join()).as("skipped").isNull();
    IOException own = new IOException();
    failing.completeExceptionally(own);
    assertThatThrownBy(result::join).cause().isSameAs(own);
    assertThat(outsider.isFree("a")).isTrue();

    CompletableFuture<String> endless = new CompletableFuture<>();
    CompletableFuture<String> following = work.stage(endless).toCompletableFuture();
    endless.cancel(true);
    assertThatThrownBy(following::join).isInstanceOf(CancellationException.class);
    assertThat(outsider.isFree("a")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallerThatCancelsLeavesTheLockWithTheRunningTask(boolean declaredAsObject) {
    CompletableFuture<String> task = new CompletableFuture<>();
    Object returned = declaredAsObject ? work.anything(task) : work.stage(task);

    ((CompletableFuture<?>) returned).cancel(true);

    assertThat(task).isNotDone();
    assertThat(outsider.getLock("a", 1)).isZero();
    task.complete("done");
    eventually(() -> assertThat(outsider.isFree("a")).isTrue());
  }

  @Test
  void aStageWhoseLockWasLostEndsInThat() {
    CompletableFuture<String> pending = new CompletableFuture<>();
    CompletableFuture<String> result = work.stage(pending).toCompletableFuture();
    outsider.killHolder("a");
    pending.complete("done");
    assertThatThrownBy(result::join).hasCauseInstanceOf(NamedLockLostException.class);
  }

  @Test
  void subscribingNeverBlocksAndTheMethodRunsOnlyUnderTheLock() {
    outsider.take("a");
    AtomicInteger calls = new AtomicInteger();
    Mono<String> mono = work.mono(() -> Mono.just("call " + calls.incrementAndGet()));
    Disposable cancelled = mono.subscribe();
    CompletableFuture<String> result = mono.toFuture();
    outsider.awaitWaiter();
    cancelled.dispose();
    assertThat(calls).hasValue(0);
    outsider.release("a");
    assertThat(result.join()).isEqualTo("call 1");
    assertThat(outsider.isFree("a")).isTrue();
  }

  @Test
  void aFluxHoldsUntilCompletionErrorOrCancellation() {
    assertThat(
            work.flux(
                    Flux.interval(Duration.ofMillis(5))
                        .take(3)
                        .map(tick -> "free=" + outsider.isFree("a")))
                .collectList()
                .block())
        .hasSize(3)
        .containsOnly("free=false");
    assertThat(outsider.isFree("a")).isTrue();
    assertThatThrownBy(work.flux(Flux.error(new IllegalStateException("own")))::blockLast)
        .hasMessage("own");
    assertThat(outsider.isFree("a")).isTrue();
    Disposable running = work.flux(Flux.never()).subscribe();
    eventually(() -> assertThat(outsider.isFree("a")).isFalse());
    assertThat(work.flux(Flux.just("skipped")).blockLast()).isNull();
    running.dispose();
    eventually(() -> assertThat(outsider.isFree("a")).isTrue());
  }

  @Test
  void anErrorThatReactorCallsFatalStillReleasesAndArrives() {
    Error fatal = new NoClassDefFoundError("as the test wants");
    for (Mono<String> mono :
        List.of(
            work.mono(
                () -> {
                  throw fatal;
                }),
            work.mono(() -> Mono.create(sink -> sink.error(fatal))))) {
      CompletableFuture<Throwable> arrived = new CompletableFuture<>();
      mono.subscribe(value -> {}, arrived::complete);
      assertThat(arrived).succeedsWithin(Duration.ofSeconds(30)).isSameAs(fatal);
      assertThat(outsider.isFree("a")).isTrue();
    }
  }

  @Test
  void cancellingDoesNotReleaseUnderCodeThatIsStillRunning() {
    CountDownLatch inside = latch();
    Semaphore leave = new Semaphore(0);
    Disposable running =
        work.mono(
                () -> {
                  inside.countDown();
                  leave.acquireUninterruptibly();
                  return Mono.just("late");
                })
            .subscribe();
    await(inside);
    running.dispose();
    sleep(300);
    assertThat(outsider.isFree("a")).isFalse();
    leave.release();
    eventually(() -> assertThat(outsider.isFree("a")).isTrue());
  }

  @Test
  void cancellingAtAnyMomentLeaksNoLockAndRunsNothingUnlocked() {
    Random random = new Random(7);
    AtomicInteger inside = new AtomicInteger();
    AtomicInteger overlaps = new AtomicInteger();
    Mono<String> mono =
        work.mono(
            () -> {
              overlaps.addAndGet(inside.getAndIncrement());
              LockSupport.parkNanos(1);
              inside.decrementAndGet();
              return Mono.just("done");
            });
    for (int i = 0; i < 1000; i++) {
      Disposable subscription = mono.subscribe();
      LockSupport.parkNanos(random.nextInt(300_000));
      subscription.dispose();
    }
    assertThat(mono.block()).isEqualTo("done");
    assertThat(overlaps).hasValue(0);
    eventually(() -> assertThat(outsider.isFree("a")).isTrue());
  }

  @Test
  void aLossOrATimeLimitCancelsAPublisher() {
    CountDownLatch cancelled = latch();
    CountDownLatch subscribed = latch();
    CompletableFuture<String> result =
        work.mono(
                () ->
                    Mono.<String>never()
                        .doOnCancel(cancelled::countDown)
                        .doOnSubscribe(s -> subscribed.countDown()))
            .toFuture();
    await(subscribed);
    outsider.killHolder("a");
    assertThatThrownBy(result::join).hasCauseInstanceOf(NamedLockLostException.class);
    await(cancelled);
    assertThatThrownBy(work.endless()::block).hasMessageContaining("interruptAfter");
    assertThat(outsider.isFree("a")).isTrue();
  }

  @Test
  void aPublisherKeepsItsContextAndTimesOut() {
    Work impatient = app(Work.class).with("wait=200ms").start().get(Work.class);
    Mono<String> mono =
        impatient
            .mono(() -> Mono.deferContextual(context -> Mono.just(context.<String>get("user"))))
            .contextWrite(context -> context.put("user", "u1"));
    assertThat(mono.block()).isEqualTo("u1");
    outsider.take("a");
    assertThatThrownBy(mono::block).isInstanceOf(NamedLockBusyException.class);
  }
}
