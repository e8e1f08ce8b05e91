package io.github.namedlock.schedule;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.JobRun;
import io.github.namedlock.schedule.ScheduledJobTest.Diary;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import org.springframework.scheduling.support.PeriodicTrigger;

/** Nodes that all report to one listener. */
abstract class JobTest extends ServerTest {

  /** A schedule whose one run falls due as a node starts. */
  static final String ONCE = "P10000D";

  final Diary diary = new Diary();

  App node(Class<?>... beans) {
    return app(beans)
        .bean("diary", Diary.class, diary)
        .with("spring.lifecycle.timeout-per-shutdown-phase=30s");
  }

  static PeriodicTrigger once() {
    PeriodicTrigger trigger = new PeriodicTrigger(Duration.parse(ONCE));
    trigger.setFixedRate(true);
    return trigger;
  }

  static JobRun run() {
    return JobRun.current().orElseThrow();
  }

  void awaitEvents(int count) {
    eventually(() -> assertThat(diary.events).hasSizeGreaterThanOrEqualTo(count));
  }

  static void stop(List<App> nodes) {
    Waits.inParallel(nodes.size(), i -> nodes.get(i).close());
  }

  static void assertNoGapOrRepeat(List<Long> sortedSeconds) {
    long first = sortedSeconds.get(0);
    assertThat(sortedSeconds)
        .isEqualTo(LongStream.range(first, first + sortedSeconds.size()).boxed().toList());
  }
}
