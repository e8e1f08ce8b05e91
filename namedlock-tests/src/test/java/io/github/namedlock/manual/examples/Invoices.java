package io.github.namedlock.manual.examples;

import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

@Component
public class Invoices {
  private final JdbcTemplate jdbc;

  public Invoices(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @Scheduled(cron = "0 0 2 * * *", zone = "UTC")
  @MysqlNamedLock("invoices")
  @NamedJob(partitions = "16")
  @Transactional
  public void issue() {
    JobRun run = JobRun.current().orElseThrow();
    jdbc.update(
        "INSERT INTO invoice (account) SELECT id FROM account WHERE id % ? = ?",
        run.partitions(), run.partition());
  }
}
