package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

@Component
public class Reminders {
  @Scheduled(cron = "0 0 8 * * *", zone = "UTC")
  @MysqlNamedLock("daily-mail")
  @NamedJob(id = "reminders")
  public void send() {}
}
