package io.github.namedlock.tables;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.PeriodicTrigger;

/** Nodes with tables, which all report to one listener. */
abstract class TablesTest extends ServerTest {

  /** A schedule whose one run falls due as a node starts. */
  static final String ONCE = "P10000D";

  static final CronTrigger DAILY = new CronTrigger("0 0 2 * * *", ZoneOffset.UTC);
  static final CronTrigger EVERY_SECOND = new CronTrigger("* * * * * *");

  /** Far enough ahead that no row is old enough to be deleted. */
  static final Instant MONDAY = Instant.parse("2080-01-01T00:00:00Z");

  final Queue<RunEvent> events = new ConcurrentLinkedQueue<>();

  /** The calls of a task that {@link #noting} has made. */
  final List<JobRun> calls = new CopyOnWriteArrayList<>();

  /** Added to the clocks of {@link #at}. */
  volatile Duration clockStep = Duration.ZERO;

  App node(Class<?>... beans) {
    NamedLockListener listener =
        new NamedLockListener() {
          @Override
          public void runEnded(RunEvent event) {
            events.add(event);
          }

          @Override
          public void runSkipped(RunEvent event) {
            events.add(event);
          }
        };
    return app(beans)
        .with("namedlock.tables=create")
        .bean("listener", NamedLockListener.class, listener);
  }

  App node(Relay relay, Class<?>... beans) {
    return node(beans).on(server, server.url(database, relay));
  }

  /** A node whose scheduler's clock shows this long after Monday's midnight. */
  App at(String time, Class<?>... beans) {
    ThreadPoolTaskScheduler scheduler = new ThreadPoolTaskScheduler();
    Duration offset = Duration.between(Instant.now(), MONDAY.plus(Duration.parse(time)));
    InstantSource shifted = () -> Instant.now().plus(offset).plus(clockStep);
    scheduler.setClock(shifted.withZone(ZoneOffset.UTC));
    return node(beans).bean("taskScheduler", ThreadPoolTaskScheduler.class, scheduler);
  }

  /** Runs a script from the class path on the test's database. */
  void runScript(String resource) {
    ResourceDatabasePopulator script =
        new ResourceDatabasePopulator(false, false, "UTF-8", new ClassPathResource(resource));
    script.execute(
        new DriverManagerDataSource(server.url(database), server.user(), server.password()));
  }

  static NamedJobs jobs(App node) {
    return node.get(NamedJobs.class);
  }

  static PeriodicTrigger once() {
    PeriodicTrigger trigger = new PeriodicTrigger(Duration.parse(ONCE));
    trigger.setFixedRate(true);
    return trigger;
  }

  static JobOptions attempts(int attempts) {
    return JobOptions.defaults().withAttempts(attempts).withBackoff(Duration.ZERO);
  }

  static JobRun run() {
    return JobRun.current().orElseThrow();
  }

  Runnable noting(Runnable task) {
    return () -> {
      calls.add(run());
      task.run();
    };
  }

  Runnable noting() {
    return noting(() -> {});
  }

  List<RunOutcome> outcomes() {
    return events.stream().map(RunEvent::outcome).toList();
  }

  void awaitOutcome(RunOutcome outcome) {
    eventually(() -> assertThat(outcomes()).contains(outcome));
  }

  /** Waits until the job has one record, and that is in a state. */
  static RunRecord awaitOnlyRecord(App node, String job, State state) {
    eventually(
        () ->
            assertThat(jobs(node).history(job, 10))
                .extracting(RunRecord::state)
                .containsExactly(state));
    return jobs(node).history(job, 1).get(0);
  }

  /** Runs a statement in which %s stands for the test's database. */
  void execute(String sql) {
    outsider.sql.execute(sql.replace("%s", database));
  }

  long count(String select) {
    return outsider.sql.queryForObject("SELECT " + select.replace("%s", database), Long.class);
  }

  void createEffects() {
    execute(
        "CREATE TABLE %s.effect (id INT AUTO_INCREMENT PRIMARY KEY, part INT, step VARCHAR(20),"
            + " attempt INT)");
  }

  /** What has been committed, each as part, step and attempt. */
  List<String> effects() {
    return outsider.sql.queryForList(
        "SELECT CONCAT_WS(' ', part, step, attempt) FROM " + database + ".effect ORDER BY part, id",
        String.class);
  }

  static void assertRefused(App node, String... phrases) {
    assertThat(NestedExceptionUtils.getMostSpecificCause(catchThrowable(node::start)))
        .isInstanceOf(InvalidLockException.class)
        .hasMessageContainingAll(phrases);
  }
}
