package io.github.namedlock.sample;

import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

/** Bills every subscriber each night. The run is split into four parts, which the nodes share. */
@Component
public class Invoices {
  private static final long MILLIS_PER_PART = 400;

  private final JdbcTemplate jdbc;

  Invoices(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @Scheduled(cron = "${shop.invoices.cron:0 0 2 * * *}")
  @MysqlNamedLock("invoices")
  @NamedJob(partitions = "4", attempts = "3", backoff = "200ms", catchUp = "12h")
  @Transactional
  public void bill() throws InterruptedException {
    JobRun run = JobRun.current().orElseThrow();
    for (String address :
        jdbc.queryForList(
            "SELECT address FROM subscriber WHERE CRC32(address) % ? = ?",
            String.class, run.partitions(), run.partition())) {
      jdbc.update("INSERT INTO invoice VALUES (?, ?)", address, run.due().toEpochMilli());
    }
    // Stands for work that takes long enough to be worth sharing.
    Thread.sleep(MILLIS_PER_PART);
  }
}
