package io.github.namedlock.tables;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inParallel;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static io.github.namedlock.tables.Billing.addEffect;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.tuple;

import io.github.namedlock.HeldLock;
import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.core.annotation.Order;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.PeriodicTrigger;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

/** What jobs do with tables, on a server and in memory alike. */
abstract class RunsContract extends TablesTest {
  private static final JobOptions CATCH_UP =
      JobOptions.defaults().withCatchUp(Duration.ofHours(12));

  private static void fail() {
    throw new IllegalStateException("no paper");
  }

  @Test
  void historyHasEachRunWithTheLatestFirst() {
    App node = node().start();
    jobs(node).schedule("mail", EVERY_SECOND, noting());
    eventually(
        () ->
            assertThat(outcomes())
                .filteredOn(RunOutcome.RAN::equals)
                .hasSizeGreaterThanOrEqualTo(3));
    List<RunRecord> history = jobs(node).history("mail", 100);
    assertThat(history).extracting(RunRecord::due).isSortedAccordingTo(Comparator.reverseOrder());
    RunRecord first =
        history.stream()
            .filter(run -> run.due().equals(calls.get(0).due()))
            .findAny()
            .orElseThrow();
    assertThat(first)
        .isEqualTo(
            new RunRecord(
                "mail",
                first.due(),
                0,
                1,
                false,
                State.DONE,
                1,
                events.peek().node(),
                first.started(),
                first.ended(),
                RunOutcome.RAN,
                null,
                null));
    assertThat(List.of(first.due(), first.started(), first.ended(), Instant.now())).isSorted();
    assertThat(jobs(node).history("mail", 2)).hasSize(2);
  }

  @Test
  void aRunThatThrowsIsTriedAgainAfterADoublingPauseAndThenGivenUp() {
    App node = node().start();
    List<Long> times = new CopyOnWriteArrayList<>();
    jobs(node)
        .schedule(
            "mail",
            once(),
            attempts(3).withBackoff(Duration.ofMillis(1100)),
            noting(
                () -> {
                  times.add(System.nanoTime());
                  fail();
                }));
    RunRecord run = awaitOnlyRecord(node, "mail", State.GIVEN_UP);
    assertThat(calls)
        .extracting(JobRun::attempt, JobRun::due)
        .containsExactly(tuple(1, run.due()), tuple(2, run.due()), tuple(3, run.due()));
    assertThat(Duration.ofNanos(times.get(1) - times.get(0)))
        .isGreaterThan(Duration.ofMillis(1100));
    assertThat(Duration.ofNanos(times.get(2) - times.get(1)))
        .isGreaterThan(Duration.ofMillis(2200));
    assertThat(run.outcome()).isEqualTo(RunOutcome.FAILED);
    assertThat(run.exception())
        .startsWith("java.lang.IllegalStateException: no paper")
        .contains("RunsContract.fail");
  }

  @Test
  void ofASplitRunOnlyTheFailedPartIsTriedAgain() {
    List<App> nodes = List.of(node().start(), node().start());
    for (App node : nodes) {
      jobs(node)
          .schedule(
              "mail",
              once(),
              attempts(2).withPartitions(4),
              noting(
                  () -> {
                    if (run().partition() == 2 && run().attempt() == 1) {
                      fail();
                    }
                  }));
    }
    eventually(
        () ->
            assertThat(jobs(nodes.get(0)).history("mail", 10))
                .hasSize(4)
                .allMatch(run -> run.state() == State.DONE));
    assertThat(calls)
        .extracting(JobRun::partition, JobRun::attempt)
        .containsExactlyInAnyOrder(tuple(0, 1), tuple(1, 1), tuple(2, 1), tuple(2, 2), tuple(3, 1));
  }

  @Test
  void aLaterRunSupersedesAPendingAttempt() {
    App node = node().start();
    jobs(node)
        .schedule(
            "mail",
            EVERY_SECOND,
            attempts(5).withBackoff(Duration.ofHours(1)),
            noting(RunsContract::fail));
    eventually(
        () ->
            assertThat(jobs(node).history("mail", 100))
                .filteredOn(run -> run.attempt() == 1)
                .extracting(RunRecord::state, RunRecord::outcome)
                .contains(tuple(State.SUPERSEDED, RunOutcome.FAILED)));
    assertThat(calls).extracting(JobRun::attempt).containsOnly(1);
  }

  @Test
  void aBusyLockUsesNoAttempt() {
    App node = node().start();
    Holder holder = hold(node, "mail");
    jobs(node)
        .schedule(
            "mail",
            once(),
            attempts(2).withLockOptions(LockOptions.defaults().withTimeout(Duration.ZERO)),
            noting());
    eventually(() -> assertThat(outcomes()).containsSequence(RunOutcome.BUSY, RunOutcome.BUSY));
    holder.close();
    assertThat(awaitOnlyRecord(node, "mail", State.DONE).attempt()).isOne();
  }

  /** A run by hand is in the way of the one that falls due a moment after the node starts. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aRunThatFindsTheJobRunningWaitsOnlyIfItHasAttempts(int attempts) {
    CountDownLatch finish = latch();
    App node = at("PT1H").start();
    Runnable task = noting(() -> await(finish));
    jobs(node).schedule("mail", DAILY, attempts(attempts), task);
    // By the end of this run, the node has a session for markers.
    jobs(node).schedule("probe", once(), () -> {});
    awaitOnlyRecord(node, "probe", State.DONE);
    CompletableFuture<RunOutcome> byHand = jobs(node).runNow("mail");
    eventually(() -> assertThat(calls).hasSize(1));
    App late = at("PT1H").start();
    clockStep =
        Duration.between(
            late.get(ThreadPoolTaskScheduler.class).getClock().instant(),
            MONDAY.plus(Duration.parse("PT1H59M58S")));
    jobs(late).schedule("mail", DAILY, attempts(attempts), task);
    awaitOutcome(RunOutcome.STILL_RUNNING);
    finish.countDown();
    assertThat(byHand.join()).isEqualTo(RunOutcome.RAN);
    eventually(
        () ->
            assertThat(jobs(node).history("mail", 10))
                .extracting(RunRecord::manual, RunRecord::state, RunRecord::outcome)
                .containsExactly(
                    attempts == 1
                        ? tuple(false, State.GIVEN_UP, RunOutcome.STILL_RUNNING)
                        : tuple(false, State.DONE, RunOutcome.RAN),
                    tuple(true, State.DONE, RunOutcome.RAN)));
  }

  @Test
  void aFixedDelayJobKeepsItsPauseBetweenNodes() {
    List<Long> starts = new CopyOnWriteArrayList<>();
    for (int i = 0; i < 2; i++) {
      jobs(node().start())
          .schedule(
              "mail",
              new PeriodicTrigger(Duration.ofMillis(700)),
              attempts(3),
              () -> starts.add(System.nanoTime()));
    }
    eventually(() -> assertThat(starts).hasSizeGreaterThan(6));
    // A node's first run may start late, as it waits for the markers, and its scheduler does not
    // know.
    assertThat(
            IntStream.range(3, 7)
                .mapToObj(i -> Duration.ofNanos(starts.get(i) - starts.get(i - 1))))
        .allMatch(gap -> gap.toMillis() >= 699);
  }

  @Test
  void aPauseHoldsOnAllNodesAndOutlastsARestartAndAChangeOfSchedule() {
    App first = node().start();
    jobs(first).schedule("mail", DAILY, noting());
    assertThat(jobs(first).runNow("mail").join()).isEqualTo(RunOutcome.RAN);
    jobs(first).pause("mail");
    jobs(first).pause("mail");
    first.close();

    App second = node().start();
    jobs(second).schedule("mail", EVERY_SECOND, JobOptions.defaults().withPartitions(2), noting());
    awaitOutcome(RunOutcome.PAUSED);
    assertThat(jobs(second).history("mail", 10)).singleElement().matches(RunRecord::manual);
    assertThat(jobs(second).runNow("mail").join()).isEqualTo(RunOutcome.RAN);
    assertThat(calls).hasSize(3).allMatch(JobRun::manual);
    jobs(second).resume("mail");
    eventually(() -> assertThat(calls).anyMatch(run -> !run.manual()));
  }

  @Test
  void aPendingAttemptWaitsForTheEndOfAPause() {
    App node = node().start();
    jobs(node)
        .schedule(
            "mail",
            once(),
            attempts(2),
            noting(
                () -> {
                  if (run().attempt() == 1) {
                    jobs(node).pause("mail");
                    fail();
                  }
                }));
    awaitOutcome(RunOutcome.FAILED);
    sleep(2500);
    assertThat(calls).hasSize(1);
    jobs(node).resume("mail");
    assertThat(awaitOnlyRecord(node, "mail", State.DONE).attempt()).isEqualTo(2);
  }

  @Test
  void schedulingAJobAgainDoesNotMakeItsRunLookDead() {
    CountDownLatch finish = latch();
    App node = node().start();
    jobs(node).schedule("mail", once(), noting(() -> await(finish)));
    awaitOnlyRecord(node, "mail", State.RUNNING);
    jobs(node).schedule("mail", once(), attempts(1), noting());
    sleep(2200);
    assertThat(jobs(node).history("mail", 1).get(0).state()).isEqualTo(State.RUNNING);
    finish.countDown();
  }

  @Test
  void aBusyFixedDelayRunDoesNotWaitOutItsOwnPause() {
    App node = node().start();
    Holder holder = hold(node, "mail");
    jobs(node)
        .schedule(
            "mail",
            new PeriodicTrigger(Duration.parse(ONCE)),
            attempts(2).withLockOptions(LockOptions.defaults().withTimeout(Duration.ZERO)),
            noting());
    awaitOutcome(RunOutcome.BUSY);
    holder.close();
    awaitOnlyRecord(node, "mail", State.DONE);
  }

  @Test
  void aRestartDoesNotRepeatAPeriodicRun() {
    for (RunOutcome expected : List.of(RunOutcome.RAN, RunOutcome.ELSEWHERE)) {
      App node = node().start();
      jobs(node).schedule("mail", once(), noting());
      awaitOutcome(expected);
      node.close();
    }
    assertThat(calls).hasSize(1);
  }

  /**
   * Starts nodes with a daily job, and stops them once they have dealt with whatever it missed.
   * They make up for their jobs in the order of scheduling, and on one thread, so a second job
   * shows that.
   */
  private void runNodes(int count, String time, JobOptions options, Consumer<NamedJobs> meanwhile) {
    CountDownLatch started = new CountDownLatch(count);
    inParallel(
        count,
        i -> {
          try (App node = at(time).start()) {
            jobs(node).schedule("mail", DAILY, options, noting());
            AtomicInteger probes = new AtomicInteger();
            jobs(node)
                .schedule(
                    "probe " + UUID.randomUUID(),
                    once(),
                    attempts(3),
                    () -> {
                      if (probes.incrementAndGet() < 3) {
                        fail();
                      }
                    });
            eventually(() -> assertThat(probes).hasValue(3));
            meanwhile.accept(jobs(node));
            started.countDown();
            await(started);
          }
        });
  }

  private void runNodes(int count, String time) {
    runNodes(count, time, CATCH_UP, jobs -> {});
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void threeNodesThatStartTogetherMakeUpTheLatestMissedRunOnce(int parts) {
    JobOptions options = CATCH_UP.withPartitions(parts);
    runNodes(1, "PT1H", options, jobs -> {});
    runNodes(3, "P2DT9H", options, jobs -> eventually(() -> assertThat(calls).hasSize(parts)));
    runNodes(2, "P2DT10H", options, jobs -> {});
    assertThat(calls)
        .hasSize(parts)
        .extracting(JobRun::due)
        .containsOnly(MONDAY.plus(Duration.parse("P2DT2H")));
    assertThat(calls).extracting(JobRun::partition).doesNotHaveDuplicates();
  }

  @Test
  void aRunOlderThanTheJobOrThanCatchUpIsNotMadeUp() {
    runNodes(1, "PT3H");
    runNodes(1, "P1DT14H1M");
    assertThat(calls).isEmpty();
    runNodes(1, "P2DT13H59M");
    assertThat(calls).hasSize(1);
  }

  @Test
  void aRunThatFellInAPauseIsNotMadeUp() {
    runNodes(1, "PT1H", CATCH_UP, jobs -> jobs.pause("mail"));
    runNodes(1, "PT3H", CATCH_UP, jobs -> jobs.resume("mail"));
    runNodes(1, "PT4H");
    assertThat(calls).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "mail, 0 0 3 * * *, UTC",
    "mail, 0 0 2 * * *, Europe/London",
    "renamed, 0 0 2 * * *, UTC"
  })
  void aRunFromBeforeAChangeOfScheduleOrLockIsNotMadeUp(String lock, String cron, ZoneId zone) {
    JobOptions options = CATCH_UP.withId("post");
    runNodes(1, "PT1H", options, jobs -> {});
    App node = at("PT9H").start();
    jobs(node).schedule(lock, new CronTrigger(cron, zone), options, noting());
    jobs(node).schedule("probe", once(), attempts(3), RunsContract::fail);
    awaitOnlyRecord(node, "probe", State.GIVEN_UP);
    assertThat(calls).isEmpty();
  }

  @Test
  void oldRowsAreDeletedAndEachJobsLatestStays() {
    Function<String, App> inThePast =
        time ->
            at(
                Duration.between(MONDAY, Instant.now().truncatedTo(ChronoUnit.DAYS))
                    .plus(Duration.parse(time))
                    .toString());
    for (String time : List.of("-P40D", "-P35D")) {
      try (App node = inThePast.apply(time).with("namedlock.jobs.keep-history=100d").start()) {
        jobs(node).schedule("mail", DAILY, JobOptions.defaults().withPartitions(120), noting());
        assertThat(jobs(node).runNow("mail").join()).isEqualTo(RunOutcome.RAN);
      }
    }
    App node = node().start();
    jobs(node).schedule("mail", DAILY, noting());
    eventually(
        () ->
            assertThat(jobs(node).history("mail", 1000))
                .hasSize(120)
                .extracting(RunRecord::due)
                .containsOnly(calls.get(239).due()));
  }

  @EnableScheduling
  @EnableAsync
  static class Styles {
    @Autowired JdbcTemplate jdbc;
    @Autowired Inner inner;

    private static void failOnce() {
      if (run().attempt() == 1) {
        fail();
      }
    }

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("checked")
    @NamedJob(attempts = "3", backoff = "0")
    @Transactional
    public void checked() throws IOException {
      addEffect(jdbc, "checked");
      throw new IOException("after the work");
    }

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("nested")
    @NamedJob(attempts = "3", backoff = "0")
    @Transactional
    public void nested() {
      addEffect(jdbc, "outer");
      inner.nested();
      failOnce();
    }

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock(value = "permit", permits = "2")
    @NamedJob(attempts = "3", backoff = "0")
    @Transactional
    @Async
    public void async() {
      addEffect(jdbc, "async");
      failOnce();
    }

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("future")
    @NamedJob(attempts = "3", backoff = "0")
    public Object future() {
      int attempt = run().attempt();
      return CompletableFuture.supplyAsync(
          () -> 1 / (attempt - 1), CompletableFuture.delayedExecutor(50, MILLISECONDS));
    }

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("mono")
    @NamedJob(attempts = "3", backoff = "0")
    public Mono<Integer> mono() {
      int attempt = run().attempt();
      return Mono.delay(Duration.ofMillis(50)).map(tick -> 1 / (attempt - 1));
    }
  }

  static class Inner {
    @Autowired JdbcTemplate jdbc;

    /** Its name is that of the job's method, as a delegate's often is. */
    @Transactional(propagation = Propagation.REQUIRES_NEW)
    public void nested() {
      addEffect(jdbc, "inner");
    }
  }

  @Test
  void onlyTheJobsOwnCommitOrItsReturnMakesARunDone() {
    createEffects();
    App node = node(Styles.class, Inner.class).start();
    for (String job : List.of("nested", "permit", "future", "mono")) {
      assertThat(awaitOnlyRecord(node, job, State.DONE).attempt()).as(job).isEqualTo(2);
    }
    RunRecord checked = awaitOnlyRecord(node, "checked", State.DONE);
    assertThat(checked.outcome()).isEqualTo(RunOutcome.FAILED);
    assertThat(checked.exception()).contains("after the work");
    assertThat(effects())
        .containsExactlyInAnyOrder(
            "0 checked 1", "0 inner 1", "0 outer 2", "0 inner 2", "0 async 2");
  }

  @Aspect
  @Order(0)
  static class Tenants {
    static final ThreadLocal<String> CURRENT = new ThreadLocal<>();

    @Around("@annotation(org.springframework.scheduling.annotation.Scheduled)")
    public void forEach(ProceedingJoinPoint job) {
      for (String tenant : List.of("a", "b")) {
        CURRENT.set(tenant);
        var unused = catchThrowable(job::proceed);
        CURRENT.remove();
      }
    }
  }

  @EnableScheduling
  static class PerTenant {
    @Autowired JdbcTemplate jdbc;

    public String tenant() {
      return Objects.requireNonNull(Tenants.CURRENT.get());
    }

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("report:#{target.tenant()}")
    @NamedJob(attempts = "2", backoff = "0")
    @Transactional
    public void ownLock() {
      addEffect(jdbc, "own " + tenant());
      if (tenant().equals("b")) {
        Styles.failOnce();
      }
    }

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("shared")
    @Transactional
    public void oneLock() {
      addEffect(jdbc, "shared " + tenant());
    }

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("once")
    @NamedJob(attempts = "2")
    @Transactional
    public void oneLockWithAttempts() {
      addEffect(jdbc, "once " + tenant());
    }
  }

  @Test
  void adviceThatLoopsOverTenantsServesEachAndRepeatsOnlyTheFailed() {
    createEffects();
    App node = node(Tenants.class, PerTenant.class).start();
    String report = "report:#{target.tenant()}";
    eventually(
        () ->
            assertThat(jobs(node).history(report, 10))
                .extracting(RunRecord::state)
                .containsExactly(State.DONE, State.DONE));
    assertThat(awaitOnlyRecord(node, "once", State.DONE).exception())
        .contains("put the tenant into the lock name");
    assertThat(effects())
        .containsExactlyInAnyOrder(
            "0 own a 1", "0 own b 2", "0 shared a 1", "0 shared b 1", "0 once a 1");

    jobs(node).runNow(report).join();
    assertThat(jobs(node).history(report, 10))
        .filteredOn(RunRecord::manual)
        .extracting(RunRecord::job)
        .containsExactlyInAnyOrder("report:a", "report:b");
  }

  @EnableScheduling
  static class Checked {
    @Autowired JdbcTemplate jdbc;

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("billing")
    @NamedJob(attempts = "3", backoff = "0")
    @Transactional
    public void bill() throws IOException {
      addEffect(jdbc, "work");
      throw new IOException("This commits");
    }
  }

  @ParameterizedTest
  @ValueSource(classes = {Retry.Outer.class, Retry.Inner.class})
  void retryAdviceCannotCommitADoneRunAgain(Class<?> advice) {
    createEffects();
    App node = node(Checked.class, advice).start();
    awaitOutcome(RunOutcome.FAILED);
    assertThat(awaitOnlyRecord(node, "billing", State.DONE).exception())
        .contains("may commit only once");
    assertThat(effects()).containsExactly("0 work 1");
  }

  @Aspect
  @Order(0)
  static class TenantsUntilOneFails {
    @Around("@annotation(org.springframework.scheduling.annotation.Scheduled)")
    public void forEach(ProceedingJoinPoint job) throws Throwable {
      for (String tenant : List.of("a", "b", "c")) {
        Tenants.CURRENT.set(tenant);
        try {
          job.proceed();
        } finally {
          Tenants.CURRENT.remove();
        }
      }
    }
  }

  @Test
  void aFurtherAttemptReachesTheTenantsAfterTheFailedOne() {
    createEffects();
    App node = node(TenantsUntilOneFails.class, PerTenant.class).start();
    eventually(
        () ->
            assertThat(effects())
                .filteredOn(effect -> effect.contains("own"))
                .containsExactly("0 own a 1", "0 own b 2", "0 own c 1"));
    Tenants.CURRENT.set("a");
    try {
      assertThatThrownBy(() -> jobs(node).pause("report:a"))
          .hasMessageContaining("It has 'once', 'report:#{target.tenant()}'");
    } finally {
      Tenants.CURRENT.remove();
    }
  }

  @Test
  void aRunThatWaitsForItsLockDoesNotStartInAPause() {
    App node = node().start();
    Holder holder = hold(node, "mail");
    jobs(node).schedule("mail", once(), noting());
    eventually(() -> assertThat(node.waiters()).isOne());
    jobs(node).pause("mail");
    holder.close();
    awaitOutcome(RunOutcome.PAUSED);
    assertThat(calls).isEmpty();
    jobs(node).resume("mail");
    awaitOnlyRecord(node, "mail", State.DONE);
  }

  @Test
  void tokensRiseInTheOrderOfHoldingAcrossNodesHandOversAndRollbacks() {
    List<App> nodes = List.of(node().start(), node().start());
    List<Long> tokens = new CopyOnWriteArrayList<>();
    inParallel(
        6,
        thread -> {
          App node = nodes.get(thread % 2);
          for (int i = 0; i < 10; i++) {
            node.locks()
                .run(
                    "export",
                    LockOptions.defaults().withTimeout(Duration.ofMinutes(1)),
                    () ->
                        node.transaction()
                            .executeWithoutResult(
                                transaction -> {
                                  tokens.add(node.locks().token());
                                  transaction.setRollbackOnly();
                                }));
          }
        });
    assertThat(tokens).hasSize(60).isSorted().doesNotHaveDuplicates();
  }

  @Test
  void reEntrySharesATokenAndAFurtherLockGetsOneAboveItsLastHolders() {
    NamedLocks locks = node().start().locks();
    try (HeldLock outer = locks.acquire("a")) {
      long token = outer.token();
      assertThat(locks.call("a", locks::token)).isEqualTo(token).isEqualTo(outer.token());
      long others = inThread(() -> locks.call("b", locks::token)).result();
      assertThat(locks.call("b", locks::token)).isGreaterThan(others);
      assertThat(others).isGreaterThan(token);
    }
  }

  @Test
  void aTokenNeedsALock() {
    NamedLocks locks = node().start().locks();
    HeldLock closed = locks.acquire("a");
    closed.token();
    closed.close();
    assertThatThrownBy(closed::token)
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("closed");
    assertThatThrownBy(locks::token)
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("holds no named lock");
  }
}
