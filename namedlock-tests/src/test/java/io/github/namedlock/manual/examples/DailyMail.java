package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

@Component
public class DailyMail {
  @Scheduled(cron = "0 0 8 * * *", zone = "UTC")
  @MysqlNamedLock("daily-mail")
  public void send() {}
}
