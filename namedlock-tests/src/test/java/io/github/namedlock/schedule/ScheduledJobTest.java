package io.github.namedlock.schedule;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.concurrent.SimpleAsyncTaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Locked jobs in real contexts. The simulation beside the main code covers the long cases. */
class ScheduledJobTest extends ServerTest {
  private final Diary diary = new Diary();

  /** What all nodes did: the bodies that ran, and the runs that the library reported. */
  static class Diary implements NamedLockListener {
    final Queue<String> threads = new ConcurrentLinkedQueue<>();
    final Queue<RunEvent> events = new ConcurrentLinkedQueue<>();
    final AtomicInteger inside = new AtomicInteger();
    final AtomicInteger overlaps = new AtomicInteger();
    volatile long millis = 5;

    void work() {
      overlaps.addAndGet(inside.getAndIncrement());
      threads.add(Thread.currentThread().toString());
      sleep(millis);
      inside.decrementAndGet();
    }

    @Override
    public void runEnded(RunEvent event) {
      events.add(event);
    }

    @Override
    public void runSkipped(RunEvent event) {
      events.add(event);
    }

    /** The seconds in which the runs that happened were due. Every job here has that period. */
    List<Long> ran(String job) {
      return events.stream()
          .filter(event -> event.outcome() == RunOutcome.RAN && event.job().contains(job))
          .map(event -> event.due().getEpochSecond())
          .sorted()
          .toList();
    }

    List<RunOutcome> outcomes() {
      return events.stream().map(RunEvent::outcome).toList();
    }
  }

  @EnableScheduling
  static class Job {
    @Autowired Diary diary;

    @Scheduled(
        cron = "${cron:}",
        fixedRateString = "${rate:}",
        fixedDelayString = "${delay:}",
        scheduler = "${scheduler:}")
    @MysqlNamedLock("job")
    void run() {
      diary.work();
    }
  }

  private App node(Class<?> job, int skewSeconds, String... properties) {
    return node(job, Clock.offset(Clock.systemUTC(), Duration.ofSeconds(skewSeconds)), properties);
  }

  private App node(Class<?> job, Clock clock, String... properties) {
    ThreadPoolTaskScheduler scheduler = new ThreadPoolTaskScheduler();
    scheduler.setClock(clock);
    return node(job, properties)
        .bean("taskScheduler", ThreadPoolTaskScheduler.class, scheduler)
        .start();
  }

  private App node(Class<?> job, String... properties) {
    return app(job)
        .bean("diary", Diary.class, diary)
        .with("spring.lifecycle.timeout-per-shutdown-phase=30s")
        .with(properties);
  }

  private void stop(List<App> nodes) {
    Waits.inParallel(nodes.size(), i -> nodes.get(i).close());
  }

  private void awaitRuns(int count) {
    eventually(() -> assertThat(diary.threads).hasSizeGreaterThanOrEqualTo(count));
  }

  /** Stops the nodes after at least so many runs, and returns how many more began during that. */
  private int assertOncePerRun(List<App> nodes, int runs) {
    awaitSkip();
    awaitRuns(Math.max(runs, diary.threads.size() + 1));
    int beforeShutdown = diary.threads.size();
    stop(nodes);
    assertThat(diary.ran("")).doesNotHaveDuplicates().hasSameSizeAs(diary.threads);
    assertThat(diary.overlaps).hasValue(0);
    return diary.threads.size() - beforeShutdown;
  }

  /** Shows that more than one node is taking part. */
  private void awaitSkip() {
    eventually(() -> assertThat(diary.outcomes()).contains(RunOutcome.ELSEWHERE));
  }

  private static void assertNoGap(List<Long> seconds) {
    assertThat(seconds.get(seconds.size() - 1) - seconds.get(0))
        .as("span of %s", seconds)
        .isEqualTo(seconds.size() - 1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"cron=* * * * * *", "rate=1000", "delay=1000"})
  void threeNodesWithClocksApartDoEachRunOnce(String schedule) {
    List<App> nodes = Stream.of(0, -3, -1).map(skew -> node(Job.class, skew, schedule)).toList();
    awaitSkip();
    if (!schedule.startsWith("delay")) {
      long next = Instant.now().getEpochSecond() + 1;
      eventually(() -> assertThat(diary.ran("")).contains(next, next + 1, next + 2, next + 3));
    }
    assertOncePerRun(nodes, 7);
  }

  @Test
  void aJobLongerThanItsPeriodNeitherOverlapsNorWaits() {
    diary.millis = 1800;
    List<App> nodes =
        Stream.of(0, 0, 0).map(skew -> node(Job.class, skew, "cron=* * * * * *")).toList();
    awaitRuns(2);
    eventually(() -> assertThat(diary.outcomes()).contains(RunOutcome.STILL_RUNNING));
    int atShutdown = assertOncePerRun(nodes, 3);
    assertThat(diary.outcomes()).doesNotContain(RunOutcome.BUSY);
    assertThat(atShutdown).as("runs left to work off at shutdown").isLessThan(2);
  }

  @EnableScheduling
  static class Sharing {
    @Autowired Diary diary;

    @Scheduled(cron = "* * * * * *")
    @MysqlNamedLock("shared")
    void first() {
      diary.work();
    }

    @Scheduled(cron = "* * * * * *")
    @MysqlNamedLock("shared")
    @NamedJob(id = "second")
    void second() {
      diary.work();
    }
  }

  @Test
  void twoJobsWithOneLockAndScheduleBothRun() {
    diary.millis = 50;
    List<App> nodes = Stream.of(0, 0, 0).map(skew -> node(Sharing.class, skew)).toList();
    awaitSkip();
    long next = Instant.now().getEpochSecond() + 1;
    for (String job : List.of("first", "second")) {
      eventually(() -> assertThat(diary.ran(job)).contains(next, next + 1, next + 2));
    }
    stop(nodes);
    Stream.of("first", "second").forEach(job -> assertThat(diary.ran(job)).doesNotHaveDuplicates());
    assertThat(diary.overlaps).hasValue(0);
  }

  @Test
  void aNodeWhoseSchedulerWasBlockedRepeatsNothing() {
    List<App> nodes = Stream.of(0, 0, 0).map(skew -> node(Job.class, skew, "rate=1000")).toList();
    awaitSkip();
    nodes.get(0).get(ThreadPoolTaskScheduler.class).execute(() -> sleep(3000));
    assertOncePerRun(nodes, diary.threads.size() + 5);
    assertNoGap(diary.ran(""));
  }

  @Test
  void aRollingRestartOfAllNodesDoesNotRunADailyJobAgain() {
    String schedule = "rate=P10000D";
    Deque<App> nodes =
        new ArrayDeque<>(Stream.of(0, 0, 0).map(skew -> node(Job.class, skew, schedule)).toList());
    awaitRuns(1);
    for (int i = 1; i <= 3; i++) {
      nodes.remove().close();
      Diary own = new Diary();
      nodes.add(node(Job.class, schedule).bean("own", NamedLockListener.class, own).start());
      eventually(() -> assertThat(own.outcomes()).containsExactly(RunOutcome.ELSEWHERE));
    }
    assertThat(diary.threads).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"cron=* * * * * *", "rate=1000", "delay=1000"})
  void aSchedulerWithAThreadForEachRunWorksVirtualOrNot(String schedule) {
    boolean virtual = Runtime.version().feature() >= 21;
    Supplier<App> node =
        () ->
            virtual
                ? node(Job.class, schedule, "spring.threads.virtual.enabled=true")
                : node(Job.class, schedule)
                    .bean(
                        "taskScheduler",
                        SimpleAsyncTaskScheduler.class,
                        new SimpleAsyncTaskScheduler());
    assertOncePerRun(Stream.generate(node).limit(3).map(App::start).toList(), 3);
    assertThat(diary.threads).allMatch(thread -> thread.startsWith("VirtualThread") == virtual);
  }

  static class OwnScheduler implements SchedulingConfigurer, DisposableBean {
    private final ScheduledExecutorService executor =
        Executors.newSingleThreadScheduledExecutor(work -> new Thread(work, "special"));

    @Override
    public void configureTasks(ScheduledTaskRegistrar registrar) {
      registrar.setScheduler(executor);
    }

    @Override
    public void destroy() {
      executor.shutdown();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aQualifiedOrConfiguredSchedulerIsKept(boolean qualified) {
    Supplier<App> node =
        () -> {
          App app = node(Job.class, "rate=1000");
          if (qualified) {
            return app.with("scheduler=special")
                .bean("special", ThreadPoolTaskScheduler.class, new ThreadPoolTaskScheduler())
                .bean(
                    "taskScheduler", ThreadPoolTaskScheduler.class, new ThreadPoolTaskScheduler());
          }
          return app.bean("own", OwnScheduler.class, new OwnScheduler());
        };
    assertOncePerRun(Stream.generate(node).limit(3).map(App::start).toList(), 3);
    assertThat(diary.threads).allMatch(thread -> thread.contains("special"));
  }

  @EnableScheduling
  @EnableAsync
  static class AsyncJob {
    @Autowired Diary diary;

    @Async
    @Scheduled(cron = "* * * * * *")
    @MysqlNamedLock("job")
    void run() {
      diary.work();
    }
  }

  @Test
  void aCronIsReadInTheZoneOfItsSchedulersClock() {
    // Five hours from the JVM's zone, the hours of this cron are not the current ones.
    int offset = ZonedDateTime.now(ZoneId.systemDefault()).getOffset().getTotalSeconds() / 3600;
    Clock clock = Clock.system(ZoneOffset.ofHours(offset > 0 ? offset - 5 : offset + 5));
    int hour = ZonedDateTime.now(clock).getHour();
    String cron = "cron=* * %d,%d * * *".formatted(hour, (hour + 1) % 24);
    assertOncePerRun(List.of(node(Job.class, clock, cron), node(Job.class, clock, cron)), 3);
  }

  @EnableScheduling
  @EnableAsync
  static class TwoSchedules {
    @Autowired Diary diary;

    @Async
    @Scheduled(cron = "* * * * * *")
    @Scheduled(cron = "*/1 * * * * *")
    @MysqlNamedLock("job")
    void run() {
      diary.work();
    }
  }

  @Test
  void twoSchedulesOnOneMethodThatFireTogetherBothGoOn() {
    App node = node(TwoSchedules.class, "spring.task.execution.pool.core-size=1").start();
    node.get(ThreadPoolTaskExecutor.class).execute(() -> sleep(2900));
    eventually(
        () -> {
          List<Long> ran = diary.ran("");
          assertThat(ran).hasSizeGreaterThan(4);
          assertThat(ran.get(ran.size() - 1)).isEqualTo(ran.get(ran.size() - 2));
        });
  }

  @EnableScheduling
  static class ReactiveJob {
    @Autowired Diary diary;

    @Scheduled(cron = "* * * * * *")
    @MysqlNamedLock("job")
    Mono<Long> run() {
      return Mono.delay(Duration.ofMillis(1))
          .publishOn(Schedulers.boundedElastic())
          .doOnNext(tick -> diary.work());
    }
  }

  @ParameterizedTest
  @ValueSource(classes = {AsyncJob.class, ReactiveJob.class})
  void workOffTheSchedulersThreadCountsAsRunningUntilItEnds(Class<?> job) {
    diary.millis = 1700;
    List<App> nodes = Stream.generate(() -> node(job).start()).limit(2).toList();
    eventually(() -> assertThat(diary.ran("")).hasSizeGreaterThanOrEqualTo(2));
    assertThat(diary.ran("")).doesNotHaveDuplicates();
    assertThat(diary.overlaps).hasValue(0);
    eventually(
        () ->
            assertThat(diary.outcomes()).contains(RunOutcome.ELSEWHERE, RunOutcome.STILL_RUNNING));
    assertThat(diary.outcomes()).doesNotContain(RunOutcome.BUSY);
    stop(nodes);
  }

  @EnableScheduling
  static class EveryNode {
    @Autowired Diary diary;

    @Scheduled(fixedRateString = "P10000D")
    @MysqlNamedLock(value = "job", oncePerRun = false)
    void repeating() {
      diary.work();
    }

    @Scheduled(initialDelay = 1)
    @MysqlNamedLock("job")
    void once() {
      diary.work();
    }

    @Scheduled(cron = "-")
    @MysqlNamedLock("job")
    void switchedOff() {
      diary.work();
    }
  }

  @Test
  void withoutMarkersEveryNodeRunsButNeverTwoAtATime() {
    diary.millis = 300;
    Waits.inParallel(3, i -> node(EveryNode.class).start());
    awaitRuns(6);
    assertThat(diary.overlaps).hasValue(0);
  }

  @EnableScheduling
  static class PerTenant implements Runnable {
    public final String tenant;
    private final Queue<String> runs;

    PerTenant(String tenant, Queue<String> runs) {
      this.tenant = tenant;
      this.runs = runs;
    }

    @Override
    @Scheduled(fixedRateString = "P10000D")
    @MysqlNamedLock("sync:#{target.tenant}")
    public void run() {
      runs.add(tenant);
    }
  }

  @Test
  void beansOfOneClassAreSeparateJobsEvenBehindOneInterface() {
    Queue<String> runs = new ConcurrentLinkedQueue<>();
    for (List<String> tenants : List.of(List.of("a", "b"), List.of("b", "a", "c"))) {
      App node =
          app().bean("diary", Diary.class, diary).with("spring.aop.proxy-target-class=false");
      tenants.forEach(tenant -> node.bean(tenant, PerTenant.class, new PerTenant(tenant, runs)));
      node.start();
    }
    eventually(() -> assertThat(diary.events).hasSize(5));
    assertThat(runs).containsExactlyInAnyOrder("a", "b", "c");
  }

  @Test
  void theNamesOfAJobsMarkersAreFixed() {
    diary.millis = 1500;
    node(Job.class, 0, "rate=P10000D", "namedlock.prefix=pinned:");
    awaitRuns(1);
    long run = Instant.now().getEpochSecond() / Duration.ofDays(10_000).toSeconds();
    for (String suffix : List.of(Long.toString(run), "running")) {
      assertThat(
              outsider.sql.queryForObject(
                  "SELECT IS_FREE_LOCK(?)", Integer.class, "\u001fj8065639283da3931:" + suffix))
          .isZero();
    }
  }
}
