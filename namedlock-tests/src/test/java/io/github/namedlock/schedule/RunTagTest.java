package io.github.namedlock.schedule;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.schedule.ScheduledJobTest.Diary;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/** A run's outcome is that of the scheduler's call, and of no other. */
class RunTagTest extends ServerTest {
  private final Diary diary = new Diary();
  private final AtomicInteger calls = new AtomicInteger();

  /** Its first call fails, so the outcome shows which call was taken for the run. */
  @EnableScheduling
  static class Job {
    @Autowired AtomicInteger calls;

    @Scheduled(fixedRateString = "P10000D")
    @MysqlNamedLock("job")
    public void run() {
      if (calls.getAndIncrement() == 0) {
        throw new IllegalStateException("the first call");
      }
    }

    @Scheduled(cron = "-")
    @MysqlNamedLock("other")
    public void other() {
      calls.incrementAndGet();
      throw new IllegalStateException("another job");
    }
  }

  @EnableAsync
  static class AsyncJob extends Job {
    @Async
    @Override
    @Scheduled(fixedRateString = "P10000D")
    public void run() {
      super.run();
    }
  }

  /** Makes a call of its own between the scheduler and the lock. */
  @Aspect
  @Order(0)
  static class Meddler {
    private final AtomicBoolean first = new AtomicBoolean(true);
    private final String call;
    @Autowired @Lazy Job job;

    Meddler(String call) {
      this.call = call;
    }

    @Around("execution(* io.github.namedlock.schedule.RunTagTest.Job.run())")
    public Object meddle(ProceedingJoinPoint run) throws Throwable {
      if (first.getAndSet(false)) {
        Throwable failure =
            switch (call) {
              case "on another thread" -> inThread(job::run).failure();
              case "on this thread" -> catchThrowable(job::run);
              default -> catchThrowable(job::other);
            };
        assertThat(failure).isInstanceOf(IllegalStateException.class);
      }
      return run.proceed();
    }
  }

  private App node(Class<?>... beans) {
    return app(beans).bean("diary", Diary.class, diary).bean("calls", AtomicInteger.class, calls);
  }

  private void assertOutcome(RunOutcome outcome) {
    eventually(() -> assertThat(diary.events).isNotEmpty());
    assertThat(diary.outcomes()).containsExactly(outcome);
  }

  @ParameterizedTest
  @ValueSource(strings = {"on another thread", "on this thread", "of another job"})
  void aCallThatGetsToItsLockFirstIsNotTheRun(String call) {
    node(Job.class).bean("meddler", Meddler.class, new Meddler(call)).start();
    assertOutcome(RunOutcome.RAN);
    assertThat(calls).hasValue(2);
  }

  @Test
  void aDirectCallThatIsQueuedAheadOfAnAsyncRunIsNotTheRun() {
    App node = node(AsyncJob.class).with("spring.task.execution.pool.core-size=1");
    CountDownLatch go = latch();
    SmartInitializingSingleton beforeScheduling =
        () -> {
          node.get(ThreadPoolTaskExecutor.class).execute(() -> await(go));
          node.get(Job.class).run();
        };
    node.bean("direct", SmartInitializingSingleton.class, beforeScheduling).start();
    ThreadPoolTaskExecutor executor = node.get(ThreadPoolTaskExecutor.class);
    eventually(() -> assertThat(executor.getQueueSize()).isEqualTo(2));
    go.countDown();
    assertOutcome(RunOutcome.RAN);
    assertThat(calls).hasValue(2);
  }

  /** Comes after the lock's proxy is made and before {@code @Async} is applied. */
  static class SecondProxy implements BeanPostProcessor, Ordered {
    @Override
    public int getOrder() {
      return 0;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      if (!(bean instanceof Job)) {
        return bean;
      }
      ProxyFactory proxies = new ProxyFactory(bean);
      proxies.setProxyTargetClass(true);
      return proxies.getProxy();
    }
  }

  @Test
  void anAsyncRunIsFollowedFromOneProxyToTheNext() {
    node(AsyncJob.class, SecondProxy.class).start();
    assertOutcome(RunOutcome.FAILED);
  }
}
