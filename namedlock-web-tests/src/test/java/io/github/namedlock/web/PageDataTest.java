package io.github.namedlock.web;

import static io.github.namedlock.web.WebNode.EXPOSED;
import static io.github.namedlock.web.WebNode.TABLES;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.jayway.jsonpath.JsonPath;
import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.support.PeriodicTrigger;

/** What the page's script is told. */
class PageDataTest extends WebTest {

  private static List<Object> read(WebNode node, String query, String path) {
    return JsonPath.read(node.get("/actuator/namedlocks?" + query).body(), path);
  }

  private static List<Object> addresses(WebNode node, String query) {
    return read(node, query, "$..rows[*].address");
  }

  private static List<Object> labels(WebNode node, String job) {
    return read(node, "page=1&filter=" + job, "$..runs[*].label");
  }

  private static List<Object> ofLastRun(WebNode node, String job, String field) {
    Object due = read(node, "page=1&filter=" + job, "$..runs[-1].due").get(0);
    return read(node, "job=" + job + "&due=" + due, "$.value.parts[*]." + field);
  }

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
    eventually(() -> assertThat(labels(node, "mail")).containsSubsequence("UNAVAILABLE", "RAN"));
    holdOutside("print");
    assertThat(node.jobs().runNow("print").join()).isEqualTo(RunOutcome.BUSY);

    assertThat(read(node, "page=1", "$..tablesProblem")).allMatch(Objects::isNull);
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

  /** Advice calls the job for each of 30 tenants, and the first twelve fail. */
  static class Reports {
    private static final ThreadLocal<String> tenant = ThreadLocal.withInitial(() -> "all");

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor forEachTenant() {
      MethodInterceptor loop =
          call -> {
            for (int i = 0; i < 30; i++) {
              tenant.set("%02d".formatted(i));
              var unused = catchThrowable(((ProxyMethodInvocation) call).invocableClone()::proceed);
            }
            tenant.remove();
            return null;
          };
      var advisor =
          new DefaultPointcutAdvisor(
              AnnotationMatchingPointcut.forMethodAnnotation(Scheduled.class), loop);
      advisor.setOrder(0);
      return advisor;
    }

    public String tenant() {
      return tenant.get();
    }

    @Scheduled(cron = "0 0 0 29 2 MON")
    @MysqlNamedLock("report:#{target.tenant()}")
    public void write() {
      assertThat(tenant()).as("paper for %s", tenant()).isGreaterThan("11");
    }
  }

  @Test
  void aRunThatLoopsOverTenantsIsReadWhole() {
    WebNode node = closeLater(new WebNode(settings(EXPOSED, TABLES), Reports.class));
    for (int i = 0; i < 3; i++) {
      assertThat(node.jobs().runNow("report:all").join()).isEqualTo(RunOutcome.FAILED);
    }

    assertThat(labels(node, "report")).containsExactly("FAILED", "FAILED", "FAILED");
    assertThat(addresses(node, "page=1&show=trouble")).containsExactly("report:all");
    assertThat(ofLastRun(node, "report:all", "name")).hasSize(30).contains("report:29");
    assertThat(ofLastRun(node, "report:all", "exception"))
        .filteredOn(Objects::nonNull)
        .hasSize(12)
        .filteredOn(text -> text.toString().contains("paper for"))
        .hasSize(10);
  }
}
