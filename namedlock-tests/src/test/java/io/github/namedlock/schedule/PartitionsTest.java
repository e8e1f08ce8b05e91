package io.github.namedlock.schedule;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.support.App;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.support.PeriodicTrigger;

/** A run that is split into parts spreads over the nodes. */
class PartitionsTest extends JobTest {

  private final Queue<Integer> parts = new ConcurrentLinkedQueue<>();

  @EnableScheduling
  static class Billing {
    @Autowired Consumer<JobRun> body;

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("billing")
    @NamedJob(partitions = "${partitions:16}")
    public void bill() {
      body.accept(run());
    }
  }

  private App node(Consumer<JobRun> body, Class<?>... more) {
    Consumer<JobRun> noted = body.andThen(run -> parts.add(run.partition()));
    App node = node(Billing.class).bean("body", Consumer.class, noted);
    Stream.of(more).forEach(node.context::register);
    return node;
  }

  private void assertEachOnce(int count) {
    eventually(() -> assertThat(parts).hasSizeGreaterThanOrEqualTo(count));
    assertThat(parts)
        .containsExactlyInAnyOrderElementsOf(IntStream.range(0, count).boxed().toList());
  }

  @Test
  void threeNodesDoSixteenPartsInSixRounds() {
    Phaser rounds = new Phaser(3);
    Map<Integer, Boolean> free = new ConcurrentHashMap<>();
    Consumer<JobRun> inStep =
        run -> {
          free.put(run.partition(), outsider.isFree("billing:part-" + run.partition()));
          if (run.partition() < 15) {
            rounds.arriveAndAwaitAdvance();
          }
        };
    closeLater(rounds::forceTermination);
    Stream.of(1, 2, 3).forEach(i -> node(inStep).start());

    assertEachOnce(16);
    assertThat(rounds.getPhase()).as("rounds before the last part").isEqualTo(5);
    assertThat(free).hasSize(16).doesNotContainValue(true);
    eventually(
        () ->
            assertThat(diary.events)
                .filteredOn(event -> event.outcome() == RunOutcome.RAN)
                .extracting(RunEvent::part)
                .containsExactlyInAnyOrderElementsOf(parts));
  }

  @Test
  void aSlowNodeLeavesTheRestToOneThatJoinsAndNoneRepeatsAfterThatHasLeft() {
    CountDownLatch started = latch();
    CountDownLatch go = latch();
    closeLater(go::countDown);
    node(run -> {
          started.countDown();
          await(go);
        })
        .start();
    await(started);

    App fast = node(run -> {}).start();
    eventually(() -> assertThat(parts).hasSize(15));
    fast.close();
    node(run -> {}).start();
    awaitEvents(16 + 16);
    go.countDown();

    awaitEvents(16 + 16 + 16);
    assertEachOnce(16);
  }

  @Test
  void aPartThatThrowsStopsNoOtherAndIsNotRepeated() {
    Consumer<JobRun> failing =
        run -> {
          if (run.partition() == 3) {
            parts.add(3);
            Thread.currentThread().interrupt();
            throw new IllegalStateException("as the test wants");
          }
        };
    Stream.of(1, 2).forEach(i -> node(failing).start());

    awaitEvents(32);
    assertEachOnce(16);
    assertThat(diary.events)
        .filteredOn(event -> event.outcome() == RunOutcome.FAILED)
        .extracting(RunEvent::part)
        .containsExactly(3);
  }

  @ParameterizedTest
  @CsvSource({"30s, true", "0s, false"})
  void aNodeThatShutsDownFinishesTheRunOrLeavesTheRestUnclaimed(String patience, boolean finishes) {
    JobOptions eight = JobOptions.defaults().withPartitions(8);
    // It learns of the markers, and is due only once the other node has gone.
    NamedJobs staying = app().start().get(NamedJobs.class);
    PeriodicTrigger later = once();
    later.setInitialDelay(Duration.ofDays(1));
    staying.schedule("job", later, eight, () -> {});
    App leaving = app().with("spring.lifecycle.timeout-per-shutdown-phase=" + patience).start();
    leaving
        .get(NamedJobs.class)
        .schedule(
            "job",
            once(),
            eight,
            () -> {
              parts.add(run().partition());
              sleep(finishes ? 100 : 20_000);
            });
    eventually(() -> assertThat(parts).isNotEmpty());

    leaving.close();
    assertThat(parts.size() == 8).isEqualTo(finishes);
    staying.schedule("job", once(), eight, () -> parts.add(run().partition()));

    assertEachOnce(8);
  }

  @Test
  void aRetryRepeatsOnlyThePartThatFailed() {
    AtomicBoolean failed = new AtomicBoolean();
    Consumer<JobRun> flaky =
        run -> {
          if (run.partition() == 3 && !failed.getAndSet(true)) {
            throw new IllegalStateException("as the test wants");
          }
        };
    node(flaky, ClaimTest.Retry.class).start();

    awaitEvents(16);
    assertEachOnce(16);
    assertThat(diary.outcomes()).containsOnly(RunOutcome.RAN);
  }

  @ParameterizedTest
  @CsvSource({"4, 3", "4, 1", "1, 4"})
  void aNodeWithAnotherNumberOfPartsStaysOutOfTheRun(int before, int after) {
    CountDownLatch started = latch();
    CountDownLatch go = latch();
    closeLater(go::countDown);
    node(run -> {
          started.countDown();
          await(go);
        })
        .with("partitions=" + before)
        .start();
    await(started);

    node(run -> {}).with("partitions=" + after).start();
    awaitEvents(1);
    assertThat(diary.outcomes()).containsExactly(RunOutcome.ELSEWHERE);
    go.countDown();

    assertEachOnce(before);
  }

  @Test
  void aRunByHandDoesNotOverlapAPartOnAnotherNode() {
    CountDownLatch opened = latch();
    CountDownLatch joined = latch();
    CountDownLatch go = latch();
    closeLater(go::countDown);
    App opener =
        node(run -> {
              opened.countDown();
              await(joined);
            })
            .with("partitions=2")
            .start();
    await(opened);
    node(run -> {
          joined.countDown();
          await(go);
        })
        .with("partitions=2")
        .start();
    awaitEvents(3);

    assertThat(opener.get(NamedJobs.class).runNow("billing").join())
        .isEqualTo(RunOutcome.STILL_RUNNING);
    assertThat(parts).containsExactly(0);
  }

  @Test
  void itsLockNameIsRefusedForAnythingElseAndItCanBeRunByHand() {
    App node = node(run -> {}).with("namedlock.jobs.claim=false").start();

    assertThatThrownBy(node.get(Billing.class)::bill)
        .hasMessageContainingAll("Billing.bill()", "runNow");
    assertThatThrownBy(() -> node.locks().acquire("billing"))
        .hasMessageContainingAll("'billing'", "partitions");
    assertThat(node.get(NamedJobs.class).runNow("billing").join()).isEqualTo(RunOutcome.RAN);
    assertEachOnce(16);
  }
}
