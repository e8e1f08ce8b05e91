package io.github.namedlock.schedule;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.NamedJobs;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.springframework.scheduling.support.PeriodicTrigger;

/** It keeps both cores busy, so it runs alone. */
@Isolated
@Tag("any-boot")
@Tag("any-server")
@Tag("slow")
class ManyJobsTest extends ServerTest {

  private static final int PERIOD = 8;

  /** For each tenant, the runs that happened, by their number from the epoch. */
  private final Map<Integer, Queue<Long>> runs = new ConcurrentHashMap<>();

  private final Map<NamedJobs, Map<Integer, ScheduledFuture<?>>> nodes = new ConcurrentHashMap<>();

  private void register(int from, int to) {
    PeriodicTrigger trigger = new PeriodicTrigger(Duration.ofSeconds(PERIOD));
    trigger.setFixedRate(true);
    nodes.forEach(
        (jobs, futures) -> {
          for (int tenant = from; tenant < to; tenant++) {
            Queue<Long> own = runs.computeIfAbsent(tenant, key -> new ConcurrentLinkedQueue<>());
            futures.put(
                tenant,
                jobs.schedule(
                    "report:" + tenant,
                    trigger,
                    () -> own.add(JobTest.run().due().getEpochSecond() / PERIOD)));
          }
        });
  }

  private void awaitRuns(int from, int to, int count) {
    eventually(
        () ->
            assertThat(
                    IntStream.range(from, to)
                        .filter(tenant -> runs.get(tenant).size() < count)
                        .count())
                .isZero());
  }

  @Test
  void threeNodesAddReplaceAndCancelAThousandJobsWithNoRunRepeatedOrMissed() {
    List<App> apps = Stream.generate(() -> app().start()).limit(3).toList();
    apps.forEach(app -> nodes.put(app.get(NamedJobs.class), new ConcurrentHashMap<>()));
    register(0, 1000);
    awaitRuns(0, 1000, 1);

    // The other nodes are still working off their first runs.
    register(800, 1100);
    nodes
        .values()
        .forEach(
            futures ->
                IntStream.range(0, 100).forEach(tenant -> futures.get(tenant).cancel(false)));
    long cancelledIn = Instant.now().getEpochSecond() / PERIOD;
    awaitRuns(100, 1000, 2);
    awaitRuns(100, 1000, 3);
    awaitRuns(1000, 1100, 2);
    JobTest.stop(apps);

    runs.forEach((tenant, own) -> JobTest.assertNoGapOrRepeat(own.stream().sorted().toList()));
    assertThat(IntStream.range(0, 100).mapToObj(runs::get).flatMap(Queue::stream))
        .allMatch(run -> run <= cancelledIn);
  }
}
