package io.github.namedlock.internal.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.jobs.Simulation.Node;
import io.github.namedlock.internal.jobs.Simulation.Run;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.scheduling.support.CronExpression;
import org.springframework.scheduling.support.CronTrigger;

/** The rules for scheduled runs, in a seeded simulation. */
class OncePerRunTest {
  private static final Instant START = Instant.parse("2027-01-04T07:58:00Z");

  private Simulation simulation;
  private Timetable timetable;

  private static Timetable cron(String expression, String zone) {
    return new Timetable.Cron(new CronTrigger(expression, ZoneId.of(zone)), ZoneOffset.UTC);
  }

  static Stream<Arguments> schedules() {
    return Stream.of(
            cron("*/2 * * * * *", "UTC"),
            cron("*/30 * * * * *", "UTC"),
            rate(2),
            rate(45),
            delay(2),
            delay(45))
        .flatMap(
            timetable -> LongStream.range(0, 4).mapToObj(seed -> Arguments.of(timetable, seed)));
  }

  private static Timetable rate(int seconds) {
    return new Timetable.Periodic(Duration.ofSeconds(seconds), false);
  }

  private static Timetable delay(int seconds) {
    return new Timetable.Periodic(Duration.ofSeconds(seconds), true);
  }

  private List<Node> start(Timetable timetable, long seed, Instant at, int... skewSeconds) {
    this.timetable = timetable;
    simulation = new Simulation(timetable, seed, at);
    List<Node> nodes = new ArrayList<>();
    for (int skew : skewSeconds) {
      nodes.add(simulation.startNode(Duration.ofSeconds(skew)));
      simulation.pass(Duration.ofMillis(simulation.random.nextInt(1500)));
    }
    return nodes;
  }

  private Duration period() {
    long run = timetable.runAt(START);
    return Duration.between(timetable.start(run), timetable.start(timetable.next(run)));
  }

  private void assertNoRepeatOrOverlap() {
    List<Run> runs = simulation.runs;
    assertThat(runs).hasSizeGreaterThan(1).extracting(Run::id).doesNotHaveDuplicates();
    for (int i = 1; i < runs.size(); i++) {
      assertThat(runs.get(i).start()).isAfterOrEqualTo(runs.get(i - 1).end());
    }
  }

  /** fixedDelay has no fixed runs to miss, only a longest gap. Nodes join and leave at the ends. */
  private void assertEachRunOnce(Duration slack) {
    assertNoRepeatOrOverlap();
    List<Run> runs = simulation.runs;
    if (timetable.pause().isZero()) {
      List<Long> ids = runs.stream().map(Run::id).sorted().toList();
      int edge = (int) slack.dividedBy(period());
      for (int i = edge + 1; i < ids.size() - edge; i++) {
        assertThat(ids.get(i)).isEqualTo(timetable.next(ids.get(i - 1)));
      }
    } else {
      for (int i = 1; i < runs.size(); i++) {
        assertThat(Duration.between(runs.get(i - 1).end(), runs.get(i).start()))
            .isLessThan(period().multipliedBy(2).plus(slack));
      }
    }
  }

  @ParameterizedTest
  @MethodSource("schedules")
  void aShortJobRunsOnceWithClocksApart(Timetable timetable, long seed) {
    int apart = seed % 2 == 0 ? 3 : 14;
    List<Node> nodes = start(timetable, seed, START, 0, apart, -apart);
    simulation.pass(Duration.ofMinutes(5));
    assertEachRunOnce(Duration.ofSeconds(2L * apart + 6));
    assertThat(nodes).allMatch(node -> node.namesHeld() < 55);
  }

  @ParameterizedTest
  @MethodSource("schedules")
  void aJobLongerThanItsPeriodNeitherOverlapsNorPilesUp(Timetable timetable, long seed) {
    start(timetable, seed, START, 0, 3, -3);
    Duration length = period().multipliedBy(5).dividedBy(2);
    simulation.jobLength = () -> length;
    simulation.pass(period().multipliedBy(12).plusMinutes(2));
    assertNoRepeatOrOverlap();
    assertThat(simulation.skips).contains(RunOutcome.STILL_RUNNING);
    for (int i = 1; i < simulation.runs.size(); i++) {
      assertThat(simulation.runs.get(i).start())
          .isAfterOrEqualTo(simulation.runs.get(i - 1).end().plus(timetable.pause()));
    }
  }

  @ParameterizedTest
  @MethodSource("schedules")
  void aBlockedSchedulerRepeatsNothingWhenItCatchesUp(Timetable timetable, long seed) {
    List<Node> nodes = start(timetable, seed, START, 3, 0, -3);
    for (int seconds : new int[] {10, 45, 200}) {
      simulation.pass(Duration.ofSeconds(20));
      nodes.get(0).blockScheduler(Duration.ofSeconds(seconds));
      simulation.pass(Duration.ofSeconds(seconds + 20L));
    }
    assertEachRunOnce(Duration.ofSeconds(12));
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1, 2, 3})
  void twoBlockedSchedulersDoNotBothWorkOffTheBacklog(long seed) {
    List<Node> nodes = start(rate(10), seed, START, 0, 0);
    simulation.pass(Duration.ofSeconds(30));
    simulation.jobLength = () -> Duration.ofSeconds(8);
    nodes.get(0).blockScheduler(Duration.ofMinutes(10));
    nodes.get(1).blockScheduler(Duration.ofMinutes(13));
    simulation.pass(Duration.ofMinutes(13).minusSeconds(9));
    nodes.get(0).stop();
    simulation.pass(Duration.ofMinutes(3));
    assertNoRepeatOrOverlap();
  }

  @ParameterizedTest
  @MethodSource("schedules")
  void aRollingRestartOfAllNodesRepeatsAndLosesNothing(Timetable timetable, long seed) {
    List<Node> nodes = start(timetable, seed, START, 0, 3, -3);
    for (int i = 0; i < 12; i++) {
      simulation.pass(Duration.ofMillis(4000L + simulation.random.nextInt(8000)));
      nodes.remove(0).stop();
      nodes.add(simulation.startNode(Duration.ofSeconds(3L * (i % 3 - 1))));
    }
    simulation.pass(Duration.ofMinutes(2));
    if (timetable instanceof Timetable.Cron || period().toSeconds() < 10) {
      assertEachRunOnce(Duration.ofSeconds(12));
    } else {
      assertNoRepeatOrOverlap();
    }
  }

  @Test
  void aDailyRateIsNotRunAgainByADeployHoursLater() {
    List<Node> nodes = start(rate(86_400), 1, START, 0, 0);
    simulation.pass(Duration.ofHours(1));
    for (int i = 0; i < 4; i++) {
      nodes.remove(0).stop();
      nodes.add(simulation.startNode(Duration.ZERO));
      simulation.pass(Duration.ofSeconds(5));
    }
    assertThat(simulation.runs).hasSize(1);
  }

  @ParameterizedTest
  @MethodSource("schedules")
  void markersOutliveAServerRestart(Timetable timetable, long seed) {
    start(timetable, seed, START, 14, 0, -14);
    for (int i = 0; i < 6; i++) {
      simulation.pass(Duration.ofMillis(10_000L + simulation.random.nextInt(30_000)));
      simulation.serverDownFor(Duration.ofMillis(simulation.random.nextInt(8000)));
    }
    assertNoRepeatOrOverlap();
  }

  @ParameterizedTest
  @CsvSource({"4, 1", "6, 0"})
  void aRunThatFallsInAnOutageIsRetriedForFiveMinutes(int minutesAfterDue, int runs) {
    start(cron("0 0 8 * * *", "UTC"), 1, START, 0, 3, -3);
    simulation.serverDownFor(Duration.ofMinutes(2L + minutesAfterDue));
    simulation.pass(Duration.ofMinutes(1));
    assertThat(simulation.runs).hasSize(runs);
    assertThat(simulation.skips)
        .hasSize(3 - runs)
        .containsOnly(runs == 1 ? RunOutcome.ELSEWHERE : RunOutcome.UNAVAILABLE);
  }

  @Test
  void aRunThatFallsInAnOutageIsDroppedWhenTheNextIsDue() {
    start(cron("0 * * * * *", "UTC"), 1, START.plusSeconds(10), 0, 0);
    simulation.serverDownFor(Duration.ofMinutes(3));
    simulation.pass(Duration.ofSeconds(20));
    assertThat(simulation.runs)
        .extracting(Run::id)
        .containsExactly(START.plusSeconds(180).getEpochSecond());
  }

  @ParameterizedTest
  @MethodSource("schedules")
  void aSingleNodeSkipsNothing(Timetable timetable, long seed) {
    Node node = start(timetable, seed, START, 0).get(0);
    simulation.jobLength =
        () -> period().multipliedBy(simulation.random.nextInt(150)).dividedBy(100);
    simulation.pass(Duration.ofMinutes(2));
    node.blockScheduler(Duration.ofMinutes(3));
    simulation.pass(Duration.ofMinutes(8));
    assertNoRepeatOrOverlap();
    assertThat(simulation.skips).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"2027-03-27T23:50:00Z", "2027-10-30T23:50:00Z"})
  void aDaylightSavingChangeRunsWhatOneSpringNodeWould(String night) {
    Instant start = Instant.parse(night);
    start(cron("0 30 2,3 * * *", "Europe/Berlin"), 1, start, 0, 3, -3);
    simulation.pass(Duration.ofHours(3));
    CronExpression cron = CronExpression.parse("0 30 2,3 * * *");
    List<Long> expected =
        Stream.iterate(
                cron.next(start.atZone(ZoneId.of("Europe/Berlin"))),
                due -> due.toInstant().isBefore(start.plus(Duration.ofHours(3))),
                cron::next)
            .map(ZonedDateTime::toEpochSecond)
            .toList();
    assertThat(simulation.runs).extracting(Run::id).isNotEmpty().isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "3, 1", "3, 3"})
  void aFixedRateCarriesOnWhenClocksStepForwardAndBack(int nodes, int stepping) {
    List<Node> stepped = start(rate(2), nodes, START, new int[nodes]).subList(0, stepping);
    simulation.pass(Duration.ofSeconds(30));
    stepped.forEach(node -> node.stepClock(Duration.ofHours(1)));
    simulation.pass(Duration.ofSeconds(90));
    stepped.forEach(node -> node.stepClock(Duration.ofHours(-1)));
    simulation.pass(Duration.ofSeconds(30));
    // Whichever node is left, neither its own state nor another's flag may keep it from the runs.
    stepped.stream().skip(1).forEach(Node::stop);
    simulation.pass(Duration.ofMinutes(2));

    assertEachRunOnce(Duration.ZERO);
    assertThat(simulation.runs).hasSizeGreaterThan(130);
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1, 2, 3, 4, 5, 6, 7})
  void theRunsOfANodeFarAheadAreSeenHoweverBrieflyItStays(long seed) {
    start(seed % 2 == 0 ? cron("* * * * * *", "UTC") : rate(1), seed, START, 0, 0);
    for (int visit = 0; visit < 5; visit++) {
      simulation.pass(Duration.ofSeconds(35));
      Node visitor = simulation.startNode(Duration.ofSeconds(5 + simulation.random.nextInt(25)));
      simulation.pass(Duration.ofMillis(2500L + simulation.random.nextInt(3000)));
      visitor.stop();
    }
    simulation.pass(Duration.ofMinutes(1));

    assertEachRunOnce(Duration.ZERO);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void pausedNodesRepeatOnlyTheRunsThatNoNodeWasAwakeToSee(boolean oneAwake) {
    List<Node> nodes = start(rate(2), 1, START, 0, 0, 0);
    simulation.claims = false;
    Node witness = simulation.startNode(Duration.ZERO);
    simulation.pass(Duration.ofSeconds(19));
    int before = simulation.runs.size();
    simulation.pass(Duration.ofSeconds(1));
    Stream.of(nodes.get(0), nodes.get(1)).forEach(node -> node.freeze(Duration.ofSeconds(9)));
    if (!oneAwake) {
      witness.crash();
    }
    simulation.pass(Duration.ofSeconds(6));
    nodes.get(2).stop();
    List<Long> unseen = simulation.runs.stream().skip(before).map(Run::id).toList();
    simulation.pass(Duration.ofSeconds(20));

    List<Long> all = simulation.runs.stream().map(Run::id).toList();
    List<Long> repeated = all.stream().filter(id -> Collections.frequency(all, id) > 1).toList();
    assertThat(unseen).isNotEmpty();
    assertThat(repeated).isSubsetOf(oneAwake ? List.of() : unseen);
  }

  @Test
  void aNodeThatDoesNotClaimStillPassesMarkersOn() {
    Node first = start(rate(86_400), 1, START, 0).get(0);
    simulation.claims = false;
    simulation.startNode(Duration.ZERO);
    simulation.pass(Duration.ofSeconds(10));
    first.stop();
    simulation.pass(Duration.ofHours(1));
    simulation.claims = true;
    Node last = simulation.startNode(Duration.ZERO);
    simulation.pass(Duration.ofSeconds(10));
    assertThat(simulation.runs).hasSize(1);

    last.stop();
    simulation.pass(Duration.ofDays(1));
    assertThat(simulation.runs).hasSize(1);
  }

  @ParameterizedTest
  @MethodSource("schedules")
  void aDeployThatChangesTheNumberOfPartsSplitsEachRunInOneWay(Timetable timetable, long seed) {
    List<Node> nodes = start(timetable, seed, START, 0, 3, -3);
    for (int i = 0; i < 12; i++) {
      simulation.pass(Duration.ofMillis(8000L + simulation.random.nextInt(20_000)));
      nodes.remove(0).stop();
      simulation.partitions = List.of(4, 3, 1, 4).get(i / 3);
      nodes.add(simulation.startNode(Duration.ofSeconds(3L * (i % 3 - 1))));
    }
    simulation.pass(Duration.ofMinutes(2));

    assertThat(simulation.runs).extracting(Run::parts).contains(4);
    assertThat(simulation.runs.stream().collect(Collectors.groupingBy(Run::id)).values())
        .allSatisfy(
            parts ->
                assertThat(parts)
                    .allMatch(part -> part.parts() == parts.size())
                    .extracting(Run::part)
                    .doesNotHaveDuplicates());
  }

  @Test
  void aCronThatNeverFiresCostsNothing() {
    Node node = start(cron("0 0 0 30 2 *", "UTC"), 1, START, 0).get(0);
    simulation.pass(Duration.ofSeconds(5));
    assertThat(node.namesHeld()).isZero();
  }

  @Test
  void runNumbersAndScheduleKeysAreFixed() {
    Instant time = Instant.parse("2027-01-04T08:00:30Z");
    assertThat(cron("0  0 8 * * *", "UTC"))
        .returns("cron 0 0 8 * * *", Timetable::key)
        .returns(1_799_049_600L, daily -> daily.runAt(time));
    assertThat(rate(60))
        .returns("fixedRate PT1M", Timetable::key)
        .returns(29_984_160L, minutely -> minutely.runAt(time));
    assertThat(delay(2).key()).isEqualTo("fixedDelay PT2S");
    assertThat(new Timetable.Periodic(Duration.ofMillis(100), false).memory())
        .isEqualTo(Duration.ofSeconds(6));
  }
}
