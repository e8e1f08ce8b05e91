package io.github.namedlock.integration;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import java.time.Instant;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import net.javacrumbs.shedlock.spring.annotation.EnableSchedulerLock;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** The recipe in docs/migrating.md, with old and new nodes up together at each step. */
class ShedLockMigrationTest extends ServerTest {
  private final Runs runs = new Runs();

  static class Runs {
    final Queue<Long> periods = new ConcurrentLinkedQueue<>();

    void add() {
      periods.add(Instant.now().getEpochSecond() / 4);
    }
  }

  @EnableSchedulerLock(defaultLockAtMostFor = "10m")
  static class ShedLock {
    @Bean
    LockProvider lockProvider(JdbcTemplate jdbc) {
      return new JdbcTemplateLockProvider(
          JdbcTemplateLockProvider.Configuration.builder()
              .withJdbcTemplate(jdbc)
              .usingDbTime()
              .build());
    }
  }

  @EnableScheduling
  static class Before {
    @Autowired Runs runs;

    @Scheduled(cron = "*/4 * * * * *")
    @SchedulerLock(name = "digest", lockAtLeastFor = "3s")
    public void send() {
      runs.add();
    }
  }

  @EnableScheduling
  static class Both {
    @Autowired Runs runs;

    @Scheduled(cron = "*/4 * * * * *")
    @SchedulerLock(name = "digest", lockAtLeastFor = "3s")
    @MysqlNamedLock("digest")
    public void send() {
      runs.add();
    }
  }

  @EnableScheduling
  static class After {
    @Autowired Runs runs;

    @Scheduled(cron = "*/4 * * * * *")
    @MysqlNamedLock("digest")
    public void send() {
      runs.add();
    }
  }

  private App node(Class<?>... beans) {
    return app(beans).bean("runs", Runs.class, runs).start();
  }

  private void awaitMoreRuns() {
    int target = runs.periods.size() + 2;
    eventually(() -> assertThat(runs.periods).hasSizeGreaterThanOrEqualTo(target));
  }

  @SuppressWarnings({"deprecation", "removal"})
  @EnableSchedulerLock(
      defaultLockAtMostFor = "10m",
      interceptMode = EnableSchedulerLock.InterceptMode.PROXY_SCHEDULER)
  static class AroundTheScheduler {
    @Bean
    LockProvider lockProvider(JdbcTemplate jdbc) {
      return new JdbcTemplateLockProvider(jdbc);
    }
  }

  @Test
  void theModeInWhichShedLockWouldNotSeeTheJobIsRefused() {
    assertThatThrownBy(() -> node(AroundTheScheduler.class, Both.class))
        .rootCause()
        .hasMessageContainingAll("Both.send()", "PROXY_SCHEDULER", "interceptMode = PROXY_METHOD");
  }

  @Test
  void anAnnotationThatShedLockHasLeftBehindIsAccepted() {
    node(Both.class);

    eventually(() -> assertThat(runs.periods).isNotEmpty());
  }

  @Test
  void noRunHappensTwiceAcrossBothReleases() {
    outsider.sql.execute(
        "CREATE TABLE "
            + database
            + ".shedlock (name VARCHAR(64) PRIMARY KEY, lock_until TIMESTAMP(3) NOT NULL, locked_at"
            + " TIMESTAMP(3) NOT NULL, locked_by VARCHAR(255) NOT NULL)");
    App old = node(ShedLock.class, Before.class);
    // Just after a run, the new node has time to settle before its first, and so is not late.
    eventually(() -> assertThat(runs.periods).isNotEmpty());
    App both = node(ShedLock.class, Both.class);
    awaitMoreRuns();
    old.close();
    node(After.class);
    awaitMoreRuns();
    both.close();
    assertThat(runs.periods).doesNotHaveDuplicates();
  }
}
