package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

@Component
public class DailyFee {
  private final JdbcTemplate jdbc;

  public DailyFee(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @Scheduled(cron = "0 0 2 * * *", zone = "UTC")
  @MysqlNamedLock("daily-fee")
  @NamedJob(attempts = "3", backoff = "30s", catchUp = "12h")
  @Transactional
  public void charge() {
    jdbc.update("UPDATE account SET total = total - 1");
  }
}
