package io.github.namedlock.tables;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static io.github.namedlock.tables.Billing.addEffect;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.support.App;
import io.github.namedlock.testkit.ChildJvm;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.support.PeriodicTrigger;

/**
 * A node dies at each step of a transactional job, and the work is committed once. A relay sees the
 * step coming, and ends all the node's connections for good. With {@code -Dcrash.process=true} the
 * node is a JVM of its own, which gets SIGKILL instead.
 */
@Tag("slow")
class CommitOnceTest extends TablesTest {
  private static final String COMMIT = "(?i)commit$";

  /** The node dies as it sends the last of these statements, having sent the others in order. */
  enum Step {
    BEFORE_THE_ROW(1, "INSERT IGNORE INTO namedlock_run"),
    AFTER_THE_ROW(1, "INSERT IGNORE INTO namedlock_run", "GET_LOCK.*:running"),
    UNDER_THE_LOCK(1, "state='RUNNING',attempt=1"),
    AFTER_THE_MARKER(2, "state='RUNNING',attempt=1", "(?i)insert into effect"),
    IN_MID_WORK(2, "(?i)insert into effect", "(?i)insert into effect"),
    BEFORE_THE_COMMIT(2, "state='DONE'", COMMIT),
    AFTER_THE_COMMIT(1, "state='DONE'", COMMIT, "RELEASE_LOCK"),
    BEFORE_THE_RELEASE(1, "state='DONE'", COMMIT, "RELEASE_LOCK[^,]*:billing");

    final int committingAttempt;

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    final List<String> statements;

    Step(int committingAttempt, String... statements) {
      this.committingAttempt = committingAttempt;
      this.statements = List.of(statements);
    }
  }

  static Stream<Arguments> crashes() {
    return Stream.of(Step.values())
        .flatMap(
            step ->
                Stream.of(
                    Arguments.of(step, false, 1),
                    Arguments.of(step, true, 1),
                    Arguments.of(step, step.name().startsWith("AFTER"), 3)));
  }

  @ParameterizedTest(name = "{0}, JPA {1}, {2} part(s)")
  @MethodSource("crashes")
  void theWorkIsCommittedExactlyOnce(Step step, boolean jpa, int parts) {
    createEffects();
    // Of a split run, one part is done by then and one has not been reached.
    int victimPart = parts > 1 && step.compareTo(Step.AFTER_THE_ROW) > 0 ? 1 : 0;
    List<String> statements =
        new ArrayList<>(victimPart == 1 ? Step.BEFORE_THE_RELEASE.statements : List.of());
    statements.addAll(step.statements);
    crashAt(statements, jpa, parts);

    App survivor = billing(node(Billing.class), jpa, parts).start();
    eventually(
        () ->
            assertThat(jobs(survivor).history("billing", 10))
                .hasSize(parts)
                .allMatch(run -> run.state() == State.DONE));
    survivor.close();
    assertThat(effects())
        .isEqualTo(
            IntStream.range(0, parts)
                .boxed()
                .flatMap(
                    part ->
                        Stream.of(" first ", " second ")
                            .map(
                                effect ->
                                    part
                                        + effect
                                        + (part == victimPart ? step.committingAttempt : 1)))
                .toList());
  }

  private static App billing(App node, boolean jpa, int parts) {
    return (jpa ? node.auto("HibernateJpa") : node)
        .with("parts=" + parts, "spring.datasource.hikari.connection-timeout=1000");
  }

  private void crashAt(List<String> statements, boolean jpa, int parts) {
    Relay relay = relay();
    CompletableFuture<Runnable> kill = new CompletableFuture<>();
    CountDownLatch dead =
        at(
            relay,
            statements,
            () -> {
              kill.join().run();
              sever(relay);
            });
    if (Boolean.getBoolean("crash.process")) {
      ChildJvm jvm =
          closeLater(
              new ChildJvm(
                  List.of(
                      "-cp",
                      System.getProperty("java.class.path"),
                      Billing.class.getName(),
                      "spring.datasource.url=" + server.url(database, relay),
                      "spring.datasource.username=" + server.user(),
                      "spring.datasource.password=" + server.password(),
                      "namedlock.tables=create",
                      "jpa=" + jpa,
                      "parts=" + parts),
                  line -> {}));
      kill.complete(jvm::close);
      Awaitility.await().atMost(Duration.ofMinutes(2)).until(() -> dead.getCount() == 0);
    } else {
      kill.complete(() -> {});
      billing(node(relay, Billing.class), jpa, parts).start();
      await(dead);
    }
  }

  private static void sever(Relay relay) {
    relay.set(Relay.Mode.REFUSE);
    relay.cut();
  }

  /** Runs a fault just before a relay passes on the last of these statements. */
  private static CountDownLatch at(Relay relay, List<String> statements, Runnable fault) {
    Deque<Pattern> expected = new ArrayDeque<>(statements.stream().map(Pattern::compile).toList());
    CountDownLatch struck = latch();
    relay.onRequest(
        packet -> {
          boolean last;
          synchronized (expected) {
            last =
                !expected.isEmpty()
                    && expected.peek().matcher(new String(packet, ISO_8859_1)).find()
                    && expected.remove() != null
                    && expected.isEmpty();
          }
          if (last) {
            fault.run();
            struck.countDown();
          }
          return packet;
        });
    return struck;
  }

  @Test
  void aTransactionThatIsNotTheJobsOwnIsRepeatedByACrashAfterItsCommit() {
    createEffects();
    Relay relay = relay();
    CountDownLatch dead =
        at(relay, List.of("INSERT INTO effect", COMMIT, "RELEASE_LOCK"), () -> sever(relay));
    Consumer<App> schedule =
        node ->
            jobs(node)
                .schedule(
                    "billing",
                    once(),
                    attempts(3),
                    () -> node.inTransaction(() -> addEffect(node.jdbc(), "work")));
    schedule.accept(node(relay).start());
    await(dead);
    App survivor = node().start();
    schedule.accept(survivor);
    awaitOnlyRecord(survivor, "billing", State.DONE);
    assertThat(effects()).containsExactly("0 work 1", "0 work 2");
  }

  /** The relay holds everything back, and passes it on once the other node has finished. */
  @ParameterizedTest
  @EnumSource(names = {"IN_MID_WORK", "BEFORE_THE_COMMIT"})
  void aFrozenRunIsTakenUpAfterTheLeaseAndCannotCommitWhenItWakes(Step step) {
    createEffects();
    Relay relay = relay();
    CountDownLatch frozen = latch();
    CountDownLatch wake = latch();
    at(
        relay,
        step.statements,
        () -> {
          relay.set(Relay.Mode.STALL);
          frozen.countDown();
          await(wake);
        });
    node(relay, Billing.class).with("namedlock.lease=3").start();
    await(frozen);
    App survivor = node(Billing.class).start();
    assertThat(awaitOnlyRecord(survivor, "billing", State.DONE).attempt()).isEqualTo(2);

    relay.set(Relay.Mode.PASS);
    wake.countDown();
    awaitOutcome(RunOutcome.LOST);
    assertThat(effects()).containsExactly("0 first 2", "0 second 2");
    assertThat(awaitOnlyRecord(survivor, "billing", State.DONE))
        .returns(RunOutcome.RAN, RunRecord::outcome)
        .returns(events.peek().node(), RunRecord::lostOn);
  }

  /** Its own run of this period is over, so only the roll call can make it look at the tables. */
  @Test
  void anIdleNodeTakesUpTheRunOfOneThatDies() {
    Relay relay = relay();
    Relay idleRelay = relay();
    CountDownLatch looked = at(idleRelay, List.of("by_state"), () -> {});
    PeriodicTrigger muchLater = once();
    muchLater.setInitialDelay(Duration.ofDays(1));
    App idle = node(idleRelay).start();
    jobs(idle).schedule("billing", muchLater, attempts(2), noting());
    await(looked);

    jobs(node(relay).start())
        .schedule(
            "billing",
            once(),
            attempts(2),
            noting(
                () -> {
                  sever(relay);
                  throw new IllegalStateException("dead");
                }));
    eventually(() -> assertThat(calls).extracting(JobRun::attempt).containsExactly(1, 2));
    assertThat(calls.get(1).due()).isEqualTo(calls.get(0).due());
    awaitOnlyRecord(idle, "billing", State.DONE);
  }

  @ParameterizedTest
  @ValueSource(classes = {Retry.Outer.class, Retry.Inner.class})
  void retryAdviceDoesNotRepeatACommitWhoseAnswerWasLost(Class<?> advice) {
    createEffects();
    Relay relay = relay();
    at(relay, Step.BEFORE_THE_COMMIT.statements, () -> relay.set(Relay.Mode.STALL_ANSWERS));
    App node =
        node(relay, Billing.class, advice)
            .with("namedlock.datasource.url=" + server.url(database))
            .start();
    eventually(() -> assertThat(effects()).hasSize(2));
    relay.cut();
    relay.set(Relay.Mode.PASS);
    awaitOutcome(RunOutcome.FAILED);
    assertThat(awaitOnlyRecord(node, "billing", State.DONE).exception())
        .containsAnyOf("may commit only once", "done already");
    assertThat(effects()).hasSize(2);
  }

  /**
   * The other node remembers the run's marker, which the first must not take for a third node's.
   */
  @Test
  void aSplitRunLosesNoPartIfItsOpeningGoesUnanswered() {
    JobOptions options = attempts(3).withPartitions(4);
    CountDownLatch finish = latch();
    Relay relay = relay();
    CountDownLatch opening =
        at(
            relay,
            List.of("=CONNECTION_ID\\(\\),GET_LOCK"),
            () -> relay.set(Relay.Mode.STALL_ANSWERS));
    ThreadPoolTaskScheduler twoThreads = new ThreadPoolTaskScheduler();
    twoThreads.setPoolSize(2);
    jobs(node(relay).bean("taskScheduler", ThreadPoolTaskScheduler.class, twoThreads).start())
        .schedule("mail", once(), options, noting(() -> await(finish)));
    await(opening);
    App other = node().start();
    jobs(other).schedule("mail", once(), options, noting(() -> await(finish)));
    eventually(() -> assertThat(calls).hasSize(1));
    relay.cut();
    relay.set(Relay.Mode.PASS);
    // By then the first node has reconnected, tried again and given the opening up.
    sleep(4000);
    finish.countDown();
    eventually(
        () ->
            assertThat(jobs(other).history("mail", 10)).allMatch(run -> run.state() == State.DONE));
    assertThat(calls).extracting(JobRun::partition).containsExactlyInAnyOrder(0, 1, 2, 3);
  }

  @Test
  void aDeadRunWithNoAttemptLeftIsRecordedAsLost() {
    Relay relay = relay();
    jobs(node(relay).start()).schedule("billing", once(), noting(() -> sever(relay)));
    eventually(() -> assertThat(events).isNotEmpty());
    assertThat(outcomes()).doesNotContain(RunOutcome.RAN);
    App survivor = node().start();
    jobs(survivor).schedule("billing", once(), noting());
    assertThat(awaitOnlyRecord(survivor, "billing", State.GIVEN_UP).outcome())
        .isEqualTo(RunOutcome.LOST);
    assertThat(calls).hasSize(1);
  }

  /** The other node finds the run dead, and must get the lock before it may advance the row. */
  @Test
  void aRunThatLosesOnlyItsMarkersIsNotRepeated() {
    CountDownLatch finish = latch();
    App first = node().start();
    jobs(first).schedule("billing", once(), attempts(3), noting(() -> await(finish)));
    eventually(() -> assertThat(calls).hasSize(1));
    App second = node().start();
    jobs(second).schedule("billing", once(), attempts(3), noting());
    eventually(
        () -> {
          String holder = "IFNULL(IS_USED_LOCK(running_name), 0) FROM %s.namedlock_run";
          long session = count(holder);
          if (outsider.waiting().isEmpty() && session != 0) {
            assertThat(catchThrowable(() -> execute("KILL " + session))).isNull();
          }
          assertThat(outsider.waiting()).isNotEmpty();
        });
    finish.countDown();
    eventually(
        () ->
            assertThat(events)
                .filteredOn(event -> !event.duration().isZero())
                .extracting(RunEvent::outcome)
                .containsExactlyInAnyOrder(RunOutcome.RAN, RunOutcome.ELSEWHERE));
    assertThat(awaitOnlyRecord(second, "billing", State.DONE).attempt()).isOne();
    assertThat(calls).hasSize(1);
  }
}
