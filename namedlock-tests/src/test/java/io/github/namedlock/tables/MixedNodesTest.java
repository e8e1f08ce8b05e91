package io.github.namedlock.tables;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.latch;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.support.App;
import java.util.LongSummaryStatistics;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Nodes with and without tables, as in the deploy that turns them on. */
@Tag("any-boot")
@Tag("slow")
class MixedNodesTest extends TablesTest {

  private App start(String tables, int parts, Queue<String> ran) {
    App node = node().with("namedlock.tables=" + tables).start();
    JobOptions options =
        (tables.equals("none") ? JobOptions.defaults() : attempts(3)).withPartitions(parts);
    jobs(node).schedule("mail", EVERY_SECOND, options, noting(() -> ran.add(tables)));
    return node;
  }

  /**
   * Keeps a node's one thread for jobs busy, so that the other does the runs and this one is late.
   */
  private static void leaveRunsToTheOther(App node, Queue<String> ran, String other, int parts) {
    CountDownLatch go = latch();
    jobs(node).schedule("block " + other, once(), () -> await(go));
    long before = ran.stream().filter(other::equals).count();
    eventually(
        () ->
            assertThat(ran.stream().filter(other::equals).count())
                .isGreaterThan(before + 2L * parts));
    go.countDown();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void noRunIsRepeatedOrLost(int parts) {
    Queue<String> ran = new ConcurrentLinkedQueue<>();
    App without = start("none", parts, ran);
    eventually(() -> assertThat(ran).isNotEmpty());
    App with = start("create", parts, ran);
    eventually(() -> assertThat(jobs(with).history("mail", 100)).hasSizeGreaterThan(2 * parts));
    leaveRunsToTheOther(with, ran, "none", parts);
    eventually(
        () ->
            assertThat(jobs(with).history("mail", 100))
                .extracting(RunRecord::state, RunRecord::outcome, RunRecord::attempt)
                .contains(tuple(State.DONE, RunOutcome.ELSEWHERE, 0)));
    leaveRunsToTheOther(without, ran, "create", parts);
    without.close();
    int before = ran.size();
    eventually(() -> assertThat(ran).hasSizeGreaterThan(before + 3 * parts));
    with.close();

    assertThat(calls).extracting(JobRun::due, JobRun::partition).doesNotHaveDuplicates();
    LongSummaryStatistics seconds =
        calls.stream().mapToLong(run -> run.due().getEpochSecond()).summaryStatistics();
    assertThat(calls.stream().filter(run -> run.due().getEpochSecond() < seconds.getMax()))
        .hasSize((int) (seconds.getMax() - seconds.getMin()) * parts);
  }
}
