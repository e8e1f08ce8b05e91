package io.github.namedlock.schedule;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.observe.NamedLocksEndpoint;
import io.github.namedlock.schedule.ScheduledJobTest.Diary;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Waits;
import io.github.namedlock.testkit.Relay;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.config.CronTask;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import reactor.core.publisher.Mono;

/** A run is claimed only once its call has reached the lock. */
class ClaimTest extends JobTest {

  @EnableScheduling
  static class EverySecond {
    @Autowired Diary diary;

    @Scheduled(cron = "* * * * * *")
    @MysqlNamedLock("job")
    public void run() {
      diary.work();
    }
  }

  @Aspect
  @Order(0)
  static class Standby {
    @Around("@annotation(org.springframework.scheduling.annotation.Scheduled)")
    public Object decline(ProceedingJoinPoint call) {
      return null;
    }
  }

  /** The others' clocks are ahead, so they would win every run that they tried for. */
  private App nodeAhead(Class<?>... beans) {
    ThreadPoolTaskScheduler scheduler = new ThreadPoolTaskScheduler();
    scheduler.setClock(Clock.offset(Clock.systemUTC(), Duration.ofSeconds(2)));
    return node(beans).bean("taskScheduler", ThreadPoolTaskScheduler.class, scheduler);
  }

  private void assertOneNodeDoesEveryRun(List<App> others) {
    others.forEach(App::start);
    App active = node(EverySecond.class).with("spring.application.name=active").start();
    long from = Instant.now().getEpochSecond() + 4;
    eventually(() -> assertThat(diary.ran("")).contains(from, from + 1, from + 2));
    active.close();

    assertThat(diary.events)
        .filteredOn(event -> event.outcome() == RunOutcome.RAN)
        .allMatch(event -> event.node().startsWith("active@"))
        .hasSameSizeAs(diary.threads);
  }

  @Test
  void nodesWhoseAdviceDeclinesLeaveEveryRunToTheActiveOne() {
    assertOneNodeDoesEveryRun(
        List.of(
            nodeAhead(EverySecond.class, Standby.class),
            nodeAhead(EverySecond.class, Standby.class)));
  }

  @Test
  void soDoesANodeThatIsToldNotToClaim() {
    assertOneNodeDoesEveryRun(
        List.of(nodeAhead(EverySecond.class).with("namedlock.jobs.claim=false")));
  }

  @EnableScheduling
  static class Once {
    @Autowired Diary diary;

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("job")
    public int run() {
      diary.work();
      return 1;
    }
  }

  @Test
  void aNodeThatDoesNotClaimPassesMarkersOn() {
    node(Once.class).with("namedlock.jobs.claim=false").start();
    awaitEvents(1);
    App first = node(Once.class).start();
    awaitEvents(2);
    first.close();
    node(Once.class).start();
    awaitEvents(3);

    assertThat(diary.outcomes())
        .containsExactly(RunOutcome.ELSEWHERE, RunOutcome.RAN, RunOutcome.ELSEWHERE);
  }

  @Aspect
  @Order(0)
  static class Tenants {
    private final ThreadLocal<String> current = new ThreadLocal<>();

    @Value("${tenants}")
    List<String> served;

    public String current() {
      return current.get();
    }

    @Around("@annotation(org.springframework.scheduling.annotation.Scheduled)")
    public Object forEach(ProceedingJoinPoint call) throws Throwable {
      for (String tenant : served) {
        current.set(tenant);
        call.proceed();
        current.remove();
      }
      return null;
    }
  }

  @EnableScheduling
  static class PerTenant {
    @Autowired Queue<String> runs;

    @Scheduled(cron = "* * * * * *")
    @MysqlNamedLock("sync:#{@tenants.current()}")
    public void sync() {
      runs.add(run().job() + " " + run().due().getEpochSecond());
    }
  }

  @Test
  void adviceThatLoopsOverTenantsHasEachTenantsRunHappenOnce() {
    Queue<String> runs = new ConcurrentLinkedQueue<>();
    List<App> nodes =
        Stream.of("a,b", "b,c", "c,b")
            .map(
                served ->
                    node(PerTenant.class)
                        .bean("tenants", Tenants.class, new Tenants())
                        .bean("runs", Queue.class, runs)
                        .with("tenants=" + served)
                        .start())
            .toList();
    long from = Instant.now().getEpochSecond() + 3;

    for (String tenant : List.of("a", "b", "c")) {
      eventually(
          () ->
              assertThat(runs)
                  .contains("sync:" + tenant + " " + from, "sync:" + tenant + " " + (from + 1)));
    }
    stop(nodes);
    assertThat(runs).doesNotHaveDuplicates();
  }

  /** Wraps each task in an object that shows nothing of it, as a monitoring agent can. */
  static class WrappedTasks {
    @Bean
    static ScheduledAnnotationBeanPostProcessor scheduling() {
      return new ScheduledAnnotationBeanPostProcessor() {
        @Override
        @SuppressWarnings("UnnecessaryLambda")
        protected Runnable createRunnable(Object target, Method method, String qualifier) {
          Runnable task = super.createRunnable(target, method, qualifier);
          return () -> task.run();
        }
      };
    }
  }

  static class Three {
    @Autowired Diary diary;

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("first")
    public void first() {
      diary.work();
    }

    @Scheduled(fixedRateString = ONCE)
    public void noJob() {}

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("second")
    public void second() {
      diary.work();
    }
  }

  @Test
  void aTaskThatAnAgentHasWrappedIsStillAJob() {
    Stream.of(1, 2).forEach(i -> node(WrappedTasks.class, Three.class).start());

    awaitEvents(4);
    assertThat(diary.ran("first")).hasSize(1);
    assertThat(diary.ran("second")).hasSize(1);
    assertThat(diary.threads).hasSize(2);
  }

  static class CallsTheJob {
    @Autowired Once job;

    @Scheduled(fixedRateString = ONCE)
    public void call() {
      job.run();
    }
  }

  @Test
  void anotherTaskWithTheSameScheduleMakesAnOrdinaryCall() {
    Stream.of(1, 2).forEach(i -> node(CallsTheJob.class, Once.class).start());

    awaitEvents(2);
    assertThat(diary.outcomes()).containsExactlyInAnyOrder(RunOutcome.RAN, RunOutcome.ELSEWHERE);
    assertThat(diary.threads).hasSize(3);
  }

  @Aspect
  @Order(0)
  static class Retry {
    @Around("@annotation(org.springframework.scheduling.annotation.Scheduled)")
    public Object twice(ProceedingJoinPoint call) throws Throwable {
      try {
        return call.proceed();
      } catch (IllegalStateException first) {
        return call.proceed();
      }
    }
  }

  @EnableScheduling
  static class Flaky {
    @Autowired Queue<JobRun> calls;

    @Value("${failures}")
    int failures;

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("job")
    public void work() {
      calls.add(run());
      sleep(20);
      if (calls.size() <= failures) {
        throw new IllegalStateException("try " + calls.size());
      }
    }
  }

  @EnableAsync
  static class AsyncFlaky extends Flaky {
    @Async
    @Override
    @Scheduled(fixedRateString = ONCE)
    public void work() {
      super.work();
    }
  }

  @ParameterizedTest
  @CsvSource({"false, 1, RAN", "false, 2, FAILED", "true, 1, RAN"})
  void aRetryContinuesTheRunAndItsLastTryIsTheOutcome(
      boolean async, int failures, RunOutcome outcome) {
    Queue<JobRun> calls = new ConcurrentLinkedQueue<>();
    Queue<JobRun> started = new ConcurrentLinkedQueue<>();
    NamedLockListener listener =
        new NamedLockListener() {
          @Override
          public void runStarted(JobRun run) {
            started.add(run);
          }
        };
    App node =
        node(async ? AsyncFlaky.class : Flaky.class, Retry.class)
            .bean("calls", Queue.class, calls)
            .bean("listener", NamedLockListener.class, listener)
            .with("failures=" + failures)
            .start();
    awaitEvents(1);
    node.close();

    RunEvent event = diary.events.element();
    JobRun expected = new JobRun("job", event.due(), 1, 0, 1, false);
    assertThat(calls).containsExactly(expected, expected);
    assertThat(started).containsExactly(expected);
    assertThat(diary.outcomes()).containsExactly(outcome);
    assertThat(event.duration()).isGreaterThanOrEqualTo(Duration.ofMillis(40));
    assertThat(event.node()).endsWith("/" + ProcessHandle.current().pid());
    assertThat(Optional.ofNullable(event.exception()).map(Throwable::getMessage))
        .isEqualTo(Optional.of("try 2").filter(message -> outcome == RunOutcome.FAILED));
  }

  @EnableScheduling
  @EnableAsync
  static class OnceInBackground {
    @Autowired Diary diary;

    @Async
    @Scheduled(fixedDelay = Long.MAX_VALUE)
    @MysqlNamedLock("job")
    public void run() {
      diary.work();
    }
  }

  @EnableScheduling
  @EnableAsync
  static class Overrunning {
    @Autowired Queue<CountDownLatch> gates;

    @Async
    @Scheduled(fixedRate = 1000)
    @MysqlNamedLock("job")
    public void run() {
      Optional.ofNullable(gates.poll()).ifPresent(Waits::await);
      sleep(300);
    }
  }

  @Test
  void anAsyncRunThatHadToWaitEndsAndTheJobGoesOn() {
    CountDownLatch secondCallWaits = new CountDownLatch(2);
    // The second run has been turned back twice when the first is let go.
    SimpleAsyncTaskExecutor executor = new SimpleAsyncTaskExecutor();
    executor.setTaskDecorator(
        task ->
            () -> {
              sleep(5);
              task.run();
              secondCallWaits.countDown();
            });
    node(Overrunning.class)
        .bean("gates", Queue.class, new ConcurrentLinkedQueue<>(List.of(secondCallWaits)))
        .bean("taskExecutor", SimpleAsyncTaskExecutor.class, executor)
        .start();

    eventually(() -> assertThat(diary.ran("")).hasSizeGreaterThan(3).doesNotHaveDuplicates());
  }

  @Aspect
  @Order(0)
  static class OtherThread {
    @Around("@annotation(org.springframework.scheduling.annotation.Scheduled)")
    public Object move(ProceedingJoinPoint call) throws Throwable {
      return ((Mono<?>) call.proceed()).delaySubscription(Duration.ofMillis(100));
    }
  }

  /** Does the same from a second proxy, around the one that has the lock. */
  static class OuterProxy implements BeanPostProcessor, Ordered {
    @Override
    public int getOrder() {
      return 0;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      if (!(bean instanceof ScheduledJobTest.ReactiveJob)) {
        return bean;
      }
      ProxyFactory outer = new ProxyFactory(bean);
      outer.setProxyTargetClass(true);
      outer.addAdvice(
          (MethodInterceptor)
              call -> {
                Object result = call.proceed();
                return result instanceof Mono<?> mono
                    ? mono.delaySubscription(Duration.ofMillis(100))
                    : result;
              });
      return outer.getProxy();
    }
  }

  @ParameterizedTest
  @ValueSource(classes = {OtherThread.class, OuterProxy.class})
  void aPublisherThatAdviceMovesToAnotherThreadStillRunsOnce(Class<?> advice) {
    List<App> nodes =
        Stream.generate(() -> node(ScheduledJobTest.ReactiveJob.class, advice).start())
            .limit(2)
            .toList();
    // The first runs are put off, and then all fall due before the first is subscribed to.
    eventually(
        () ->
            assertThat(diary.outcomes())
                .filteredOn(RunOutcome.ELSEWHERE::equals)
                .hasSizeGreaterThan(2));

    eventually(
        () ->
            assertThat(diary.ran(""))
                .isNotEmpty()
                .doesNotHaveDuplicates()
                .hasSameSizeAs(diary.threads));
    stop(nodes);
  }

  static class OwnTask implements SchedulingConfigurer {
    ScheduledTaskRegistrar registrar;

    @Override
    public void configureTasks(ScheduledTaskRegistrar registrar) {
      this.registrar = registrar;
    }
  }

  @Test
  void cancellingAnotherTaskWithTheSameScheduleLeavesTheJobAlone() {
    App node =
        node(EverySecond.class, OwnTask.class)
            .with("management.endpoints.web.exposure.include=*")
            .start();

    node.get(OwnTask.class)
        .registrar
        .scheduleCronTask(new CronTask(() -> {}, "* * * * * *"))
        .cancel();

    assertThat(node.get(NamedLocksEndpoint.class).summary().jobs()).hasSize(1);
  }

  @Test
  void anAsyncRunWaitsOutAnOutageEvenWithAnEndlessDelay() {
    Relay relay = relay();
    relay.set(Relay.Mode.REFUSE);
    node(OnceInBackground.class).on(server, server.url(database, relay)).start();
    sleep(3000);
    assertThat(diary.events).isEmpty();

    relay.set(Relay.Mode.PASS);

    awaitEvents(1);
    assertThat(diary.outcomes()).containsExactly(RunOutcome.RAN);
  }

  @Test
  void aJobThatIsDueEachSecondCostsANodeUnderAKilobyteOfSqlASecond() {
    List<Map<Long, Integer>> bytesBySecond = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      Map<Long, Integer> bytes = new ConcurrentHashMap<>();
      bytesBySecond.add(bytes);
      Relay relay = relay();
      relay.onRequest(
          request -> {
            if (new String(request, StandardCharsets.ISO_8859_1).contains("\u001fj")) {
              bytes.merge(Instant.now().getEpochSecond(), request.length, Integer::sum);
            }
            return request;
          });
      node(EverySecond.class).on(server, server.url(database, relay)).start();
    }
    // The first run has no marker before it, so it has every node look at all of them for a while.
    long from = Instant.now().getEpochSecond() + 7;
    eventually(() -> assertThat(diary.ran("")).anyMatch(second -> second > from + 7));

    for (Map<Long, Integer> bytes : bytesBySecond) {
      List<Integer> sorted =
          LongStream.range(from, from + 7)
              .mapToObj(second -> bytes.getOrDefault(second, 0))
              .sorted()
              .toList();
      assertThat(sorted.get(3)).as("median of %s", sorted).isBetween(1, 1000);
    }
  }
}
