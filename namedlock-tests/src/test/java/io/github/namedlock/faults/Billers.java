package io.github.namedlock.faults;

import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.concurrent.locks.LockSupport;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * One node's jobs in the {@link ChaosTest}. Each attempt at a part adds a row to {@code invoice},
 * so a run that commits twice shows as two.
 */
@ConditionalOnProperty("namedlock.tables")
@EnableScheduling
class Billers {
  @Autowired JdbcTemplate jdbc;

  @Scheduled(cron = "* * * * * *")
  @MysqlNamedLock(value = "quick", timeout = "1")
  @NamedJob(attempts = "1000", backoff = "0")
  @Transactional
  void quick() {
    bill();
  }

  @Scheduled(fixedRate = 4000)
  @MysqlNamedLock(value = "steady", timeout = "1")
  @NamedJob(attempts = "1000", backoff = "10ms")
  @Transactional
  void steady() {
    bill();
  }

  @Scheduled(cron = "*/6 * * * * *")
  @MysqlNamedLock(value = "split", timeout = "1")
  @NamedJob(attempts = "1000", backoff = "0", partitions = "8", catchUp = "1h")
  @Transactional
  void split() {
    bill();
  }

  /** It lingers on both sides of the commit, so that faults find it there. */
  private void bill() {
    JobRun run = JobRun.current().orElseThrow();
    // As text, because Connector/J drops the fraction of a second for MariaDB.
    jdbc.update(
        "INSERT INTO invoice VALUES (?, ?, ?)",
        run.job(),
        LocalDateTime.ofInstant(run.due(), ZoneOffset.UTC).toString(),
        run.partition());
    LockSupport.parkNanos(30_000_000);
    TransactionSynchronizationManager.registerSynchronization(
        new TransactionSynchronization() {
          @Override
          public void afterCommit() {
            LockSupport.parkNanos(100_000_000);
          }
        });
  }
}
