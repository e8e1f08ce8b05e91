package io.github.namedlock.schedule;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.schedule.ScheduledJobTest.Diary;
import io.github.namedlock.support.App;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import reactor.core.publisher.Mono;

/** A job is its lock name, its schedule and its id, whatever other jobs its node has. */
class JobIdentityTest extends JobTest {

  @EnableScheduling
  static class First {
    @Autowired Diary diary;

    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("job")
    public void first() {
      diary.work();
    }
  }

  static class Twin {
    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("JOB")
    public void second() {}
  }

  static class WithId {
    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("job")
    @NamedJob(id = "${id:second}")
    public void second() {}
  }

  private void assertRefused(App node, String... phrases) {
    assertThat(NestedExceptionUtils.getMostSpecificCause(catchThrowable(node::start)))
        .isInstanceOf(InvalidLockException.class)
        .hasMessageContainingAll(phrases);
  }

  @Test
  void aDeployThatAddsATwinIsAskedForAnIdAndNeverRepeatsTheFirst() {
    node(First.class).start();
    awaitEvents(1);

    assertRefused(node(First.class, Twin.class), "Twin.second", "First.first", "@NamedJob(id");
    node(First.class, WithId.class).start();

    awaitEvents(3);
    assertThat(diary.ran("first")).hasSize(1);
    assertThat(diary.ran("second")).hasSize(1);
  }

  static class Split {
    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("split")
    @NamedJob(partitions = "${partitions:2}")
    public void work() {}
  }

  @Test
  void theNamesOfMarkersWithAnIdOrPartsAreFixed() {
    node(First.class, WithId.class, Split.class).with("namedlock.prefix=pinned-too:").start();
    awaitEvents(4);

    long run = Instant.now().getEpochSecond() / Duration.parse(ONCE).toSeconds();
    assertThat(
            List.of(
                "80a7e17271df044a",
                "0ecd2ecaea999acc",
                "f24bb1ef69051f8a",
                "b0a5848dfeaf57a0",
                "da0d2c167774dd66"))
        .allSatisfy(
            digest ->
                assertThat(
                        outsider.sql.queryForObject(
                            "SELECT IS_FREE_LOCK(?)",
                            Integer.class,
                            "\u001fj" + digest + ":" + run))
                    .isZero());
  }

  static class NoLock {
    @Scheduled(fixedRateString = ONCE)
    @NamedJob(id = "a")
    public void work() {}
  }

  static class NoSchedule {
    @MysqlNamedLock("a")
    @NamedJob(id = "a")
    public void work() {}
  }

  static class SharesTheSplitName {
    @MysqlNamedLock("split")
    public void other() {}
  }

  static class SplitPublisher {
    @Scheduled(fixedRateString = ONCE)
    @MysqlNamedLock("a")
    @NamedJob(partitions = "2")
    public Mono<Void> work() {
      return Mono.empty();
    }
  }

  static class Configured {
    @Scheduled(fixedDelayString = "${delay}")
    @MysqlNamedLock("a")
    public void work() {}
  }

  @Test
  void aScheduleMustReadTheSameEachTimeButOnlyWhereSchedulingIsOn() {
    assertThat(node(Configured.class).start().get(NamedJobs.class).runNow("a").join())
        .isEqualTo(RunOutcome.RAN);
    assertRefused(
        node(First.class, Configured.class).with("delay=#{T(System).nanoTime()}"),
        "Configured.work()",
        "same each time");
  }

  @Test
  void optionsThatCouldNotWorkStopStartUp() {
    assertRefused(node(NoLock.class), "NoLock.work()", "is no job");
    assertRefused(node(NoSchedule.class), "NoSchedule.work()", "is no job");
    assertRefused(
        node(Split.class, SharesTheSplitName.class),
        "Split.work()",
        "other()",
        "another lock name");
    assertRefused(node(SplitPublisher.class), "SplitPublisher.work()", "Return void");
    for (String bad : List.of("0", "257", "many", "")) {
      assertRefused(node(Split.class).with("partitions=" + bad), "Split.work()", "from 1 to 256");
    }
  }

  @EnableScheduling
  static class TwoZones {
    @Scheduled(cron = "* * * * * *", zone = "Europe/Berlin")
    @Scheduled(cron = "* * * * * *", zone = "Asia/Tokyo")
    @MysqlNamedLock("job")
    public void work() {}
  }

  @Test
  void oneCronForTwoTimeZonesIsTwoSchedules() {
    List<App> nodes = List.of(node(TwoZones.class).start(), node(TwoZones.class).start());
    long second = Instant.now().getEpochSecond() + 4;

    eventually(() -> assertThat(diary.ran("")).contains(second + 2));
    stop(nodes);
    assertThat(Collections.frequency(diary.ran(""), second)).isEqualTo(2);
  }
}
