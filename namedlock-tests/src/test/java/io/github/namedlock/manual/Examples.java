package io.github.namedlock.manual;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLocks;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.annotation.Transactional;

/** The examples in the README. */
class Examples {
  private Examples() {}

  @EnableScheduling
  static class Shop {
    @Autowired NamedLocks locks;

    @Scheduled(cron = "0 0 8 * * *")
    @MysqlNamedLock("daily-mail")
    public void sendMail() {
      locks.assertHeld();
    }

    @Transactional
    @MysqlNamedLock("stock:#{#item}")
    public void reserve(long item) {
      locks.assertHeld();
    }
  }
}
