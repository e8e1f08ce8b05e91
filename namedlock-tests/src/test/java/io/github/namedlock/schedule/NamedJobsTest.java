package io.github.namedlock.schedule;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.latch;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.support.App;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ScheduledFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.PeriodicTrigger;
import reactor.core.publisher.Mono;

/** Jobs that are registered in code, and runs that are started by hand. */
class NamedJobsTest extends JobTest {

  private static final CronTrigger EACH_SECOND = new CronTrigger("* * * * * *");

  private NamedJobs jobs(Class<?>... beans) {
    return node(beans).start().get(NamedJobs.class);
  }

  static Stream<Trigger> triggers() {
    PeriodicTrigger rate = new PeriodicTrigger(Duration.ofSeconds(1));
    rate.setFixedRate(true);
    return Stream.of(EACH_SECOND, rate, new PeriodicTrigger(Duration.ofSeconds(1)));
  }

  @ParameterizedTest
  @MethodSource("triggers")
  void aTaskRunsOnceUnderItsLockWithNoAnnotationInTheApplication(Trigger trigger) {
    Queue<Boolean> free = new ConcurrentLinkedQueue<>();
    List<App> nodes = List.of(node().start(), node().start());
    nodes.forEach(
        node ->
            node.get(NamedJobs.class)
                .schedule("report", trigger, () -> free.add(outsider.isFree("report"))));

    eventually(() -> assertThat(free).hasSizeGreaterThan(3));
    eventually(() -> assertThat(diary.outcomes()).contains(RunOutcome.ELSEWHERE));
    stop(nodes);
    assertThat(free).containsOnly(false);
    assertThat(diary.ran("report")).doesNotHaveDuplicates().hasSameSizeAs(free);
  }

  @Test
  void registeringAgainReplacesTheTaskOrTheScheduleAndCancellingIsLocal() {
    NamedJobs jobs = jobs();
    Queue<String> runs = new ConcurrentLinkedQueue<>();
    ScheduledFuture<?> yearly =
        jobs.schedule("report", new CronTrigger("0 0 0 29 2 *"), () -> runs.add("yearly"));
    jobs.schedule("report", EACH_SECOND, () -> runs.add("first"));
    assertThat(yearly.isCancelled()).isTrue();
    eventually(() -> assertThat(runs).contains("first"));

    ScheduledFuture<?> future = jobs.schedule("report", EACH_SECOND, () -> runs.add("second"));
    eventually(() -> assertThat(runs).contains("second"));
    jobs().schedule("report", EACH_SECOND, () -> runs.add("other node"));
    future.cancel(false);

    eventually(() -> assertThat(runs).contains("other node"));
    assertThatThrownBy(() -> jobs.runNow("report")).hasMessageContaining("no job 'report'");
    assertThat(diary.ran("report")).doesNotHaveDuplicates();
  }

  @EnableScheduling
  @EnableAsync
  static class Annotated {
    @Autowired Queue<JobRun> runs;

    @Scheduled(cron = "0 0 0 29 2 *")
    @MysqlNamedLock("plain")
    public void plain() {
      runs.add(run());
    }

    @Async
    @Scheduled(cron = "-")
    @MysqlNamedLock("shared")
    @NamedJob(id = "async")
    public void async() {
      runs.add(run());
    }

    @Scheduled(cron = "0 0 0 29 2 *")
    @MysqlNamedLock("reactive")
    public Mono<Void> reactive() {
      JobRun run = run();
      return Mono.delay(Duration.ofMillis(50)).doOnNext(tick -> runs.add(run)).then();
    }
  }

  @Test
  void registeringAgainInAnotherTimeZoneMovesTheJob() {
    NamedJobs jobs = jobs();
    int hour = ZonedDateTime.now(ZoneOffset.UTC).getHour();
    String thisHourAndTheNext = "* * %d,%d * * *".formatted(hour, (hour + 1) % 24);
    jobs.schedule(
        "report", new CronTrigger(thisHourAndTheNext, ZoneOffset.ofHours(6)), diary::work);
    jobs.runNow("report").join();

    jobs.schedule("report", new CronTrigger(thisHourAndTheNext, ZoneOffset.UTC), diary::work);

    eventually(() -> assertThat(diary.threads).hasSizeGreaterThan(3));
  }

  @Test
  void whatCannotBeAJobIsRefusedWithItsCause() {
    NamedJobs jobs =
        node(Annotated.class)
            .bean("runs", Queue.class, new ConcurrentLinkedQueue<>())
            .start()
            .get(NamedJobs.class);

    assertThatThrownBy(() -> jobs.schedule("a", context -> Instant.now(), () -> {}))
        .hasMessageContainingAll("'a'", "CronTrigger");
    assertThatThrownBy(() -> jobs.schedule("a", new PeriodicTrigger(Duration.ZERO), () -> {}))
        .hasMessageContaining("millisecond");
    assertThatThrownBy(() -> jobs.schedule("a", new CronTrigger("0 0 0 30 2 *"), () -> {}))
        .hasMessageContaining("never be due");
    assertThatThrownBy(() -> jobs.schedule("", EACH_SECOND, () -> {}))
        .hasMessageContaining("empty");
    assertThatThrownBy(() -> jobs.schedule("plain", new CronTrigger("0 0 0 29 2 *"), () -> {}))
        .hasMessageContainingAll("Annotated.plain", "withId");
    assertThatThrownBy(() -> JobOptions.defaults().withPartitions(257)).hasMessageContaining("256");
    assertThatThrownBy(() -> jobs.runNow("shared"))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("It has 'async', 'plain', 'reactive'");
  }

  @ParameterizedTest
  @ValueSource(strings = {"plain", "async", "reactive"})
  void aRunByHandIsReportedCountedAndMarkedAsManual(String job) {
    Queue<JobRun> runs = new ConcurrentLinkedQueue<>();
    App node = node(Annotated.class).bean("runs", Queue.class, runs).start();
    MeterRegistry meters = new SimpleMeterRegistry();
    node.context.getBean("namedLockMetrics", MeterBinder.class).bindTo(meters);

    assertThat(node.get(NamedJobs.class).runNow(job).join()).isEqualTo(RunOutcome.RAN);

    assertThat(runs).extracting(JobRun::job, JobRun::manual).containsExactly(tuple(job, true));
    assertThat(
            meters
                .get("namedlock.job.runs")
                .tags("manual", "true", "outcome", "ran")
                .counter()
                .count())
        .isOne();
    eventually(() -> assertThat(diary.events).extracting(RunEvent::manual).containsExactly(true));
  }

  @Test
  void aRunByHandNeitherOverlapsAScheduledOneNorStandsInForIt() {
    CountDownLatch started = latch();
    CountDownLatch go = latch();
    closeLater(go::countDown);
    PeriodicTrigger later = once();
    later.setInitialDelay(Duration.ofDays(1));
    NamedJobs byHand = jobs();
    byHand.schedule("job", later, diary::work);
    assertThat(byHand.runNow("job").join()).isEqualTo(RunOutcome.RAN);

    jobs()
        .schedule(
            "job",
            once(),
            () -> {
              started.countDown();
              await(go);
            });
    await(started);

    assertThat(byHand.runNow("job").join()).isEqualTo(RunOutcome.STILL_RUNNING);
    assertThat(diary.threads).hasSize(1);
  }

  @Test
  void aRunByHandThatThrowsSaysSo() {
    NamedJobs jobs = node().with("namedlock.jobs.claim=false").start().get(NamedJobs.class);
    IllegalStateException own = new IllegalStateException("as the test wants");
    jobs.schedule(
        "job",
        once(),
        JobOptions.defaults().withId("named").withPartitions(3),
        () -> {
          diary.work();
          if (run().partition() == 1) {
            throw own;
          }
        });

    assertThat(jobs.runNow("named").join()).isEqualTo(RunOutcome.FAILED);
    assertThat(diary.threads).hasSize(3);
    eventually(() -> assertThat(diary.events).extracting(RunEvent::exception).contains(own));
  }

  @ParameterizedTest
  @CsvSource({"8, 2", "3, 1"})
  void markersHaveASessionOfTheirOwnIfTheBudgetAllows(int budget, int sessions) {
    Queue<Integer> seen = new ConcurrentLinkedQueue<>();
    node()
        .with("namedlock.max-connections=" + budget)
        .start()
        .get(NamedJobs.class)
        .schedule("job", once(), () -> seen.add(outsider.sessions().size()));

    eventually(() -> assertThat(seen).containsExactly(sessions));
  }
}
