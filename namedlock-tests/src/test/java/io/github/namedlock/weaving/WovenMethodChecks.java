package io.github.namedlock.weaving;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.OnBusy;
import io.github.namedlock.support.App;
import io.github.namedlock.support.OutcomeLog;
import io.github.namedlock.support.Outsider;
import io.github.namedlock.support.ServerTest;
import jakarta.annotation.PostConstruct;
import jakarta.annotation.PreDestroy;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import reactor.core.publisher.Mono;

/**
 * Run by {@link WeavingTest}: the calls that only weaving reaches. It runs alone, as static methods
 * and objects that are no beans lock in the context that started last.
 */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
class WovenMethodChecks extends ServerTest {

  @Retention(RetentionPolicy.RUNTIME)
  @MysqlNamedLock(value = "a", timeout = "0")
  @interface Exclusive {}

  @Retention(RetentionPolicy.RUNTIME)
  @Exclusive
  @interface ComposedTwice {}

  @Retention(RetentionPolicy.RUNTIME)
  @ComposedTwice
  @interface ComposedThrice {}

  @SuppressWarnings("UnusedVariable")
  static final class Unreachable {
    @MysqlNamedLock(value = "#{#name}", timeout = "0")
    private boolean privately(String name, BooleanSupplier body) {
      return body.getAsBoolean();
    }

    @MysqlNamedLock(value = "#{#name}", timeout = "0")
    static boolean statically(String name, BooleanSupplier body) {
      return body.getAsBoolean();
    }

    @Exclusive
    boolean composed(BooleanSupplier body) {
      return body.getAsBoolean();
    }

    @ComposedTwice
    boolean composedTwice(BooleanSupplier body) {
      return body.getAsBoolean();
    }

    @MysqlNamedLock(value = "a", timeout = "0", onBusy = OnBusy.SKIP)
    private void skips(Runnable body) {
      body.run();
    }

    @MysqlNamedLock("a")
    private void fails(Exception failure) throws Exception {
      throw failure;
    }
  }

  private BooleanSupplier held(String name) {
    return () -> !outsider.isFree(name);
  }

  @Test
  void privateStaticAndFinalMethodsAreLockedOnBeansAndOtherObjects() {
    Unreachable bean = app(Unreachable.class).start().get(Unreachable.class);
    for (Unreachable object : List.of(bean, new Unreachable())) {
      List<Predicate<BooleanSupplier>> calls =
          List.of(
              body -> object.privately("a", body),
              body -> Unreachable.statically("a", body),
              object::composed,
              object::composedTwice);
      assertThat(calls).allMatch(call -> call.test(held("a")));

      outsider.take("a");
      assertThat(calls)
          .allSatisfy(
              call ->
                  assertThatThrownBy(() -> call.test(Assertions::fail))
                      .isInstanceOf(NamedLockBusyException.class));
      object.skips(Assertions::fail);
      outsider.release("a");

      IOException own = new IOException();
      assertThatThrownBy(() -> object.fails(own)).isSameAs(own);
      assertThat(outsider.isFree("a")).isTrue();
    }
  }

  static class Lifecycle {
    @Autowired Outsider outsider;
    final List<Boolean> free = new ArrayList<>();

    @PostConstruct
    @PreDestroy
    @MysqlNamedLock("a")
    private void look() {
      free.add(outsider.isFree("a"));
    }
  }

  @Test
  void lifecycleCallbacksAreLocked() {
    App app = app(Lifecycle.class);
    app.context.getBeanFactory().registerSingleton("outsider", outsider);
    Lifecycle bean = app.start().get(Lifecycle.class);
    app.close();

    assertThat(bean.free).containsExactly(false, false);
  }

  static class Parent {
    @MysqlNamedLock("parent")
    public boolean work(BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  static class Child extends Parent {
    @Override
    @MysqlNamedLock("child")
    public boolean work(BooleanSupplier body) {
      return super.work(body);
    }

    @MysqlNamedLock("level:#{#level}")
    public boolean descend(int level, BooleanSupplier body) {
      return level == 0 ? body.getAsBoolean() : descend(level - 1, body);
    }
  }

  @Test
  void superAndRecursiveCallsTakeTheirOwnLocks() {
    Child bean = app(Child.class).start().get(Child.class);

    assertThat(bean.work(() -> Stream.of("parent", "child").noneMatch(outsider::isFree))).isTrue();
    assertThat(
            bean.descend(
                2, () -> Stream.of("level:2", "level:1", "level:0").noneMatch(outsider::isFree)))
        .isTrue();
  }

  static class Deferred {
    public Mono<Boolean> unlocked(BooleanSupplier body) {
      return inner(body);
    }

    @MysqlNamedLock(value = "a", timeout = "0")
    public Mono<Boolean> outer(BooleanSupplier body) {
      return Mono.delay(Duration.ofMillis(1)).flatMap(tick -> inner(body));
    }

    @MysqlNamedLock(value = "a", timeout = "0")
    private Mono<Boolean> inner(BooleanSupplier body) {
      return Mono.fromSupplier(body::getAsBoolean);
    }

    @MysqlNamedLock("a")
    private CompletableFuture<String> future(CompletableFuture<String> task) {
      return task;
    }
  }

  @Test
  void aPublisherIsLockedOnEachSubscriptionAndNeverWaitsForItself() {
    Deferred bean = app(Deferred.class).start().get(Deferred.class);
    Mono<Boolean> mono = bean.unlocked(held("a"));

    assertThat(outsider.isFree("a")).isTrue();
    assertThat(mono.repeat(1).collectList().block()).containsExactly(true, true);
    assertThat(bean.outer(held("a")).block()).isTrue();
    outsider.take("a");
    assertThatThrownBy(mono::block).isInstanceOf(NamedLockBusyException.class);
  }

  static class Overrides extends Deferred {
    @Override
    public Mono<Boolean> outer(BooleanSupplier body) {
      return super.outer(body);
    }
  }

  static class BlocksOnItself extends Deferred {
    @MysqlNamedLock(value = "a", timeout = "0")
    public void block() {
      outer(() -> true).block();
    }
  }

  @Test
  void aCallerThatHasTheSameLockIsLetThroughOrRefusedAtStartUp() {
    assertThat(app(Overrides.class).start().get(Overrides.class).outer(held("a")).block()).isTrue();
    assertThatThrownBy(app(BlocksOnItself.class)::start)
        .rootCause()
        .hasMessageContaining("would wait for itself");
  }

  @Test
  void aFutureKeepsItsLock() {
    app().start();
    CompletableFuture<String> task = new CompletableFuture<>();
    CompletableFuture<String> result = new Deferred().future(task);

    assertThat(outsider.isFree("a")).isFalse();
    task.complete("done");
    assertThat(result.join()).isEqualTo("done");
    assertThat(outsider.isFree("a")).isTrue();
  }

  @EnableScheduling
  static class PrivateJob {
    @Autowired Queue<String> log;

    @Scheduled(fixedRateString = "P10000D")
    @MysqlNamedLock("job")
    @SuppressWarnings("UnusedMethod")
    private void run() {
      log.add("body");
    }
  }

  @Test
  void aPrivateJobRunsOnOneNode() {
    Queue<String> log = new ConcurrentLinkedQueue<>();
    for (int node = 0; node < 2; node++) {
      app(PrivateJob.class)
          .bean("log", Queue.class, log)
          .bean("outcomes", NamedLockListener.class, new OutcomeLog(log))
          .start();
    }

    eventually(() -> assertThat(log).hasSizeGreaterThanOrEqualTo(3));
    assertThat(log).containsOnlyOnce("body", "RAN");
  }

  interface Service {
    @MysqlNamedLock("a")
    void work();
  }

  static class OnInterface implements Service {
    @Override
    public void work() {}

    @MysqlNamedLock("b")
    public void woven() {
      work();
    }
  }

  static class TooFarAway {
    @ComposedThrice
    final void work() {}

    @MysqlNamedLock("b")
    public void woven() {}
  }

  @Test
  void onlyTheVeryMethodsThatAreWovenAreAccepted() {
    assertThatThrownBy(app(OnInterface.class)::start)
        .rootCause()
        .hasMessageContainingAll("OnInterface.woven calls it through this", "on this very method");
    assertThatThrownBy(app(TooFarAway.class)::start)
        .rootCause()
        .hasMessageContainingAll("TooFarAway.work()", "on this very method");
    assertThatThrownBy(app(NotIncluded.class)::start)
        .rootCause()
        .hasMessageContainingAll("NotIncluded.work()", "includes io.github.namedlock.weaving..*");
  }
}
