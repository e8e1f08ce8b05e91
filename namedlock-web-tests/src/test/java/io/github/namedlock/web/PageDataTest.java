package io.github.namedlock.web;

import static io.github.namedlock.web.PageData.addresses;
import static io.github.namedlock.web.PageData.labels;
import static io.github.namedlock.web.PageData.ofLastRun;
import static io.github.namedlock.web.PageData.read;
import static io.github.namedlock.web.WebNode.EXPOSED;
import static io.github.namedlock.web.WebNode.TABLES;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.scheduling.support.PeriodicTrigger;

/** What the page's script is told. */
class PageDataTest extends WebTest {

  private static void failInPartOne() {
    if (JobRun.current().orElseThrow().partition() == 1) {
      throw new IllegalStateException("out of paper");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"namedlock.tables=none", TABLES, "namedlock.mode=in-process"})
  void aTimelineHasTheLatestRunsAndTheWorstOfEachRunsParts(String setting) {
    WebNode node =
        node(EXPOSED, TABLES, setting, "spring.jackson.property-naming-strategy=UPPER_CAMEL_CASE");
    node.jobs().schedule("mail", RARELY, () -> {});
    node.jobs()
        .schedule(
            "print", RARELY, JobOptions.defaults().withPartitions(3), PageDataTest::failInPartOne);
    for (int i = 0; i < 22; i++) {
      assertThat(node.jobs().runNow("mail").join()).isEqualTo(RunOutcome.RAN);
    }
    node.jobs().runNow("print").join();

    eventually(() -> assertThat(labels(node, "print")).containsExactly("FAILED"));
    eventually(
        () ->
            assertThat(ofLastRun(node, "print", "label")).containsExactly("RAN", "FAILED", "RAN"));
    assertThat(labels(node, "mail")).isEqualTo(Collections.nCopies(20, "RAN"));
    assertThat(ofLastRun(node, "print", "exception").toString()).contains("out of paper");
    assertThat(addresses(node, "page=1&show=trouble")).containsExactly("print");
  }

  @Test
  void withTablesEachNodeShowsTheOthersRunsAndPauses() {
    WebNode worker = node(TABLES, "spring.application.name=worker");
    WebNode viewer = node(TABLES, EXPOSED, "namedlock.jobs.claim=false");
    CompletableFuture<Void> finish = new CompletableFuture<>();
    closeLater(() -> finish.complete(null));
    PeriodicTrigger once = new PeriodicTrigger(Duration.ofDays(10_000));
    JobOptions retried = JobOptions.defaults().withAttempts(2).withBackoff(Duration.ZERO);
    for (WebNode node : List.of(worker, viewer)) {
      node.jobs().schedule("mail", RARELY, () -> {});
      node.jobs()
          .schedule(
              "bill",
              once,
              retried,
              () -> {
                assertThat(JobRun.current().orElseThrow().attempt()).isEqualTo(2);
                finish.join();
              });
    }
    worker.jobs().pause("mail");

    eventually(() -> assertThat(labels(viewer, "bill")).containsExactly("RUNNING"));
    eventually(() -> assertThat(ofLastRun(viewer, "bill", "attempt")).containsExactly(2));
    assertThat(read(viewer, "page=1&show=running", "$..runningOn[*]"))
        .singleElement()
        .asString()
        .startsWith("worker@");
    assertThat(addresses(viewer, "page=1&show=paused")).containsExactly("mail");
    finish.complete(null);
    eventually(() -> assertThat(labels(viewer, "bill")).containsExactly("RAN"));
  }

  @Test
  void ofAThousandJobsOnlyOnePageOfTimelinesIsRead() {
    Relay relay = relay();
    WebNode node = node(EXPOSED, TABLES, through(relay));
    for (int i = 0; i < 1000; i++) {
      node.jobs().schedule("report:%03d".formatted(i), RARELY, () -> {});
    }
    AtomicInteger timelinesRead = new AtomicInteger();
    relay.onRequest(
        packet -> {
          String text = new String(packet, ISO_8859_1);
          timelinesRead.addAndGet(text.split("LIMIT 21", -1).length - 1);
          return packet;
        });

    assertThat(addresses(node, "page=2")).hasSize(25).startsWith("report:025");
    assertThat(timelinesRead.get()).isBetween(1, 25);
    assertThat(addresses(node, "page=99")).endsWith("report:999");
    assertThat(addresses(node, "page=1&filter=%20T:77")).hasSize(10);
    assertThat(addresses(node, "page=1&show=trouble")).isEmpty();
    assertThat(
            read(node, "page=-1&filter=T:7", "$..['total','matching','page','pages']").toString())
        .isEqualTo("[{\"total\":1000,\"matching\":100,\"page\":1,\"pages\":4}]");
  }

  @Test
  void duringAnOutageItShowsThisNodesOwnRunsAndSaysWhy() {
    Relay relay = relay();
    WebNode node = node(EXPOSED, TABLES, through(relay));
    node.jobs().schedule("mail", EACH_SECOND, () -> {});
    eventually(() -> assertThat(labels(node, "mail")).contains("RAN"));

    breakOff(relay);
    eventually(() -> assertThat(labels(node, "mail")).contains("RAN").endsWith("UNAVAILABLE"));
    assertThat(read(node, "page=1", "$..tablesProblem")).singleElement().asString().isNotBlank();
    assertThat(read(node, "page=1", "$..session.status")).containsExactly("DOWN");
    assertThat(node.get("/actuator/namedlocks?lock=mail").statusCode()).isEqualTo(503);
  }

  @Test
  void aRunThatLeftNoRowIsShownAmongTheStoredOnes() throws Exception {
    Relay relay = relay();
    WebNode node = node(EXPOSED, TABLES, through(relay), "namedlock.timeout=0");
    node.jobs().schedule("mail", EACH_SECOND, () -> {});
    node.jobs().schedule("print", RARELY, () -> {});
    eventually(() -> assertThat(labels(node, "mail")).contains("RAN"));
    node.jobs().pause("mail");
    eventually(() -> assertThat(labels(node, "mail")).endsWith("PAUSED"));
    node.jobs().resume("mail");

    breakOff(relay);
    assertThat(node.jobs().runNow("print").join()).isEqualTo(RunOutcome.UNAVAILABLE);
    eventually(() -> assertThat(labels(node, "mail")).endsWith("UNAVAILABLE"));
    relay.set(Relay.Mode.PASS);
    eventually(
        () -> assertThat(read(node, "page=1", "$..tablesProblem")).allMatch(Objects::isNull));
    eventually(
        () -> assertThat(labels(node, "mail")).containsSubsequence("RAN", "UNAVAILABLE", "RAN"));
    holdOutside("print");
    assertThat(node.jobs().runNow("print").join()).isEqualTo(RunOutcome.BUSY);

    assertThat(labels(node, "print")).containsExactly("UNAVAILABLE", "BUSY");
    assertThat(ofLastRun(node, "print", "exception").toString()).contains("NamedLockBusyException");
    assertThat(addresses(node, "page=1&show=trouble")).contains("print");
  }

  @Test
  void aDeadRunUnderAnEarlierScheduleIsLostAndNotRunning() {
    Relay relay = relay();
    WebNode old = node(TABLES, through(relay));
    WebNode next = node(TABLES, EXPOSED);
    CompletableFuture<Void> finish = new CompletableFuture<>();
    closeLater(() -> finish.complete(null));
    next.jobs().schedule("bill", RARELY, () -> {});
    old.jobs().schedule("bill", new PeriodicTrigger(Duration.ofDays(10_000)), finish::join);
    eventually(() -> assertThat(labels(next, "bill")).containsExactly("RUNNING"));
    assertThat(addresses(next, "page=1&show=running")).containsExactly("bill");

    breakOff(relay);

    eventually(() -> assertThat(labels(next, "bill")).containsExactly("LOST"));
    assertThat(addresses(next, "page=1&show=running")).isEmpty();
    assertThat(addresses(next, "page=1&show=trouble")).containsExactly("bill");
  }

  @Test
  void aNodeThatFiresDuringAnothersFixedDelayRunSeesNoTroubleAndNamesNoNode() {
    WebNode worker = node();
    WebNode viewer = node(EXPOSED);
    CompletableFuture<Void> finish = new CompletableFuture<>();
    closeLater(() -> finish.complete(null));
    PeriodicTrigger delay = new PeriodicTrigger(Duration.ofMillis(500));
    worker.jobs().schedule("poll", delay, finish::join);
    eventually(() -> assertThat(finish.getNumberOfDependents()).isPositive());
    viewer.jobs().schedule("poll", delay, () -> {});

    eventually(() -> assertThat(labels(viewer, "poll")).hasSizeGreaterThan(2));
    assertThat(labels(viewer, "poll")).containsOnly("ELSEWHERE");
    assertThat(ofLastRun(viewer, "poll", "node")).allMatch(Objects::isNull);
    assertThat(read(viewer, "page=1", "$..schedules[*]")).containsExactly("fixedDelay 0.5s");
  }

  @Test
  void aPauseIsOneMarkAndDoesNotHideTheFailureBeforeIt() {
    WebNode node = node(EXPOSED, TABLES);
    node.jobs().schedule("print", EACH_SECOND, () -> fail("out of paper"));
    eventually(() -> assertThat(labels(node, "print")).contains("FAILED"));
    node.jobs().pause("print");
    eventually(() -> assertThat(labels(node, "print")).endsWith("PAUSED"));

    node.jobs().schedule("clock", EACH_SECOND, () -> {});
    eventually(() -> assertThat(labels(node, "clock")).hasSizeGreaterThan(2));

    assertThat(labels(node, "print")).contains("FAILED").containsOnlyOnce("PAUSED");
    assertThat(addresses(node, "page=1&show=trouble")).contains("print");
  }

  @Test
  void aRunByHandIsNotTakenForAPartOfItsPeriodsRun() {
    WebNode node = node(EXPOSED, TABLES);
    node.jobs().schedule("mail", new PeriodicTrigger(Duration.ofMillis(Long.MAX_VALUE)), () -> {});
    eventually(() -> assertThat(labels(node, "mail")).containsExactly("RAN"));
    assertThat(ofLastRun(node, "mail", "attempt")).containsExactly(1);

    eventually(() -> assertThat(node.jobs().runNow("mail").join()).isEqualTo(RunOutcome.RAN));

    assertThat(labels(node, "mail")).hasSizeGreaterThan(1);
    assertThat(ofLastRun(node, "mail", "manual")).containsExactly(true);
  }
}
