package io.github.namedlock.weaving;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Observations;
import io.github.namedlock.support.ServerTest;
import io.micrometer.observation.ObservationRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.BeanFactoryAware;
import org.springframework.context.annotation.AdviceMode;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.config.TaskManagementConfigUtils;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import reactor.core.publisher.Mono;

/**
 * Run by {@link WeavingTest}: the aspect beside the proxy, and beside Spring's own advice. It runs
 * alone, as a JVM has one of each of Spring's aspects.
 */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
class WovenAdviceChecks extends ServerTest {

  @EnableTransactionManagement(mode = AdviceMode.ASPECTJ)
  static class WovenTransactions {}

  @EnableTransactionManagement(proxyTargetClass = true)
  static class ProxiedTransactions {}

  static class Ledger {
    @Transactional
    @MysqlNamedLock("a")
    public boolean book() {
      return TransactionSynchronizationManager.isActualTransactionActive();
    }

    @MysqlNamedLock("a")
    public Mono<String> mono() {
      return Mono.just("done");
    }
  }

  static class CallsItself extends Ledger {
    @MysqlNamedLock("other")
    public boolean viaThis() {
      return book();
    }
  }

  /** Whether the lock is free as each transaction is about to begin, and once it has committed. */
  private List<Boolean> watchTransactions(App app) {
    List<Boolean> free = new ArrayList<>();
    app.get(JdbcTransactionManager.class)
        .addListener(
            new TransactionExecutionListener() {
              @Override
              public void beforeBegin(TransactionExecution transaction) {
                free.add(outsider.isFree("a"));
              }

              @Override
              public void afterCommit(TransactionExecution transaction, Throwable failure) {
                free.add(outsider.isFree("a"));
              }
            });
    return free;
  }

  @ParameterizedTest
  @ValueSource(classes = {ProxiedTransactions.class, WovenTransactions.class})
  void theLockIsOutsideTheTransactionAndIsTakenOnce(Class<?> mode) {
    AtomicInteger acquisitions = new AtomicInteger();
    App app =
        app(mode, Ledger.class)
            .bean(
                "observations",
                ObservationRegistry.class,
                Observations.onStop(context -> acquisitions.incrementAndGet()))
            .start();
    List<Boolean> free = watchTransactions(app);
    Ledger ledger = app.get(Ledger.class);

    assertThat(AopUtils.isAopProxy(ledger)).isTrue();
    assertThat(ledger.book()).as("in a transaction").isTrue();
    assertThat(free).containsExactly(false, false);
    assertThat(acquisitions).hasValue(1);
    assertThat(ledger.mono().block()).isEqualTo("done");
    assertThat(acquisitions).hasValue(2);
  }

  @Test
  void aCallThroughThisHasItsLockOutsideAWovenTransaction() {
    App app = app(WovenTransactions.class, CallsItself.class).start();
    List<Boolean> free = watchTransactions(app);

    assertThat(app.get(CallsItself.class).viaThis()).as("in a transaction").isTrue();
    assertThat(free).containsExactly(false, false);
  }

  @Test
  void aCallThroughThisThatWouldSkipTheTransactionProxyIsRefused() {
    assertThatThrownBy(app(CallsItself.class)::start)
        .rootCause()
        .hasMessageContainingAll(
            "Ledger.book()", "viaThis", "@Transactional", "AdviceMode.ASPECTJ");
  }

  static class Apart {
    @Transactional(propagation = Propagation.REQUIRES_NEW)
    @MysqlNamedLock("a")
    public void book() {}
  }

  @Test
  void aTransactionThatNoProxyStartsDoesNotExcuseAStaleRead() {
    outsider.createCounter();
    App app = app().start();

    app.inTransaction(
        () -> {
          new Counter(app.jdbc()).read();
          assertThatThrownBy(new Apart()::book).isInstanceOf(NamedLockStaleReadException.class);
        });
  }

  @EnableAsync(mode = AdviceMode.ASPECTJ)
  static class InBackground {
    @Async
    @MysqlNamedLock(value = "a", timeout = "0")
    public CompletableFuture<Thread> work(Runnable body) {
      body.run();
      return CompletableFuture.completedFuture(Thread.currentThread());
    }
  }

  interface Service {
    @MysqlNamedLock("a")
    void work();
  }

  @EnableAsync(mode = AdviceMode.ASPECTJ)
  static class OnlyAsyncIsWoven implements Service {
    @Async
    @Override
    public void work() {}
  }

  @Test
  void theLockIsInsideAWovenAsync() {
    App app = app(InBackground.class).start();
    Runnable underLock =
        () -> {
          app.locks().assertHeld();
          assertThat(outsider.isFree("a")).isFalse();
        };
    try {
      assertThat(app.get(InBackground.class).work(underLock).join())
          .isNotSameAs(Thread.currentThread());
      assertThatThrownBy(app(OnlyAsyncIsWoven.class)::start)
          .rootCause()
          .hasMessageContainingAll("OnlyAsyncIsWoven.work()", "@Async in ASPECTJ mode");
    } finally {
      // Spring's aspect would keep this context's executor for the tests that follow.
      ((BeanFactoryAware)
              app.context.getBean(TaskManagementConfigUtils.ASYNC_EXECUTION_ASPECT_BEAN_NAME))
          .setBeanFactory(null);
    }
  }
}
