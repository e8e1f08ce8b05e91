package io.github.namedlock.manual;

import io.github.namedlock.HeldLock;
import io.github.namedlock.JobRun;
import io.github.namedlock.Leadership;
import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledFuture;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.transaction.annotation.Transactional;

/** The manual's examples that no other test contains. */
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

    @Transactional
    @MysqlNamedLock(
        value = {"account:#{#from}", "account:#{#to}"},
        timeout = "2s")
    public void transfer(long from, long to, long cents) {
      locks.assertHeld();
    }

    @MysqlNamedLock(value = "backup", prefixed = false)
    public void compact() {
      locks.assertHeld();
    }

    public void byHand(long id) {
      try (HeldLock lock = locks.acquire("cache-rebuild", Duration.ofSeconds(5))) {
        rebuild();
        lock.assertHeld();
        publish();
      }

      LockOptions options = LockOptions.defaults().withTimeout(Duration.ZERO).withLabel("report");
      locks.run("report:" + id, options, this::rebuild);
    }

    private void rebuild() {
      locks.assertHeld();
    }

    private void publish() {
      locks.assertHeld();
    }
  }

  static class Nightly {
    private final List<String> tenants = List.of("north", "south");
    @Autowired Billing billing;

    @Scheduled(cron = "0 0 3 * * *", zone = "UTC")
    @MysqlNamedLock("billing")
    public void billEveryone() {
      for (String tenant : tenants) {
        billing.bill(tenant);
      }
    }
  }

  static class Billing {
    @Autowired JdbcTemplate jdbc;

    @Transactional
    @MysqlNamedLock("billing:#{#tenant}")
    public void bill(String tenant) {
      jdbc.update(
          "UPDATE counter SET total = total + IS_USED_LOCK(CONCAT(DATABASE(), ':billing:', ?)) DIV"
              + " IS_USED_LOCK(CONCAT(DATABASE(), ':billing'))",
          tenant);
    }
  }

  static class Prices {
    @Autowired JdbcTemplate jdbc;

    void of(long item) {
      jdbc.queryForList("SELECT total FROM counter WHERE id = ?", item);
    }
  }

  static class Checkout {
    @Autowired Prices prices;
    @Autowired Shop stock;

    @Transactional
    public void placeOrder(long item) {
      prices.of(item);
      stock.reserve(item);
    }
  }

  static class Jobs {
    private final Map<String, ScheduledFuture<?>> reports = new ConcurrentHashMap<>();
    @Autowired NamedJobs jobs;
    @Autowired JdbcTemplate jdbc;

    void addTenant(String tenant, String cron) {
      reports.put(
          tenant, jobs.schedule("report:" + tenant, new CronTrigger(cron), () -> report(tenant)));
    }

    void removeTenant(String tenant) {
      reports.remove(tenant).cancel(false);
    }

    void report(String tenant) {}

    @Scheduled(cron = "0 0 2 * * *", zone = "UTC")
    @MysqlNamedLock("invoices")
    @NamedJob(partitions = "16")
    @Transactional
    public void sendInvoices() {
      JobRun run = JobRun.current().orElseThrow();
      jdbc.update(
          "UPDATE counter SET total = total + 1 WHERE id % ? = ?",
          run.partitions(), run.partition());
    }

    @Scheduled(cron = "0 0 8 * * *")
    @MysqlNamedLock("daily-mail")
    @NamedJob(id = "reminders")
    public void sendReminders() {}

    RunOutcome mailNow() {
      RunOutcome outcome = jobs.runNow("daily-mail").join();
      return outcome;
    }
  }

  static class Stored {
    @Autowired NamedJobs jobs;
    @Autowired NamedLocks locks;
    @Autowired JdbcTemplate jdbc;

    interface Store {
      void write(String data, long token);
    }

    @Scheduled(cron = "0 0 2 * * *", zone = "UTC")
    @MysqlNamedLock("billing")
    @NamedJob(attempts = "3", backoff = "30s", catchUp = "12h")
    @Transactional
    public void bill() {
      jdbc.update("UPDATE counter SET total = total + 1");
    }

    List<RunRecord> lookBack() {
      jobs.pause("billing");
      List<RunRecord> lastTen = jobs.history("billing", 10);
      jobs.resume("billing");
      return lastTen;
    }

    void export(Store store, String data) {
      try (HeldLock lock = locks.acquire("export")) {
        store.write(data, lock.token());
      }
    }
  }

  static class Kinds {
    @Autowired NamedLocks locks;

    @MysqlNamedLock(value = "pdf-render", permits = "4", timeout = "30s")
    public byte[] render(long invoice) {
      locks.assertHeld();
      return new byte[0];
    }

    @MysqlNamedLock(value = "prices:#{#shop}", mode = LockMode.READ)
    public void exportPrices(long shop) {
      locks.assertHeld();
    }

    @Transactional
    @MysqlNamedLock(value = "prices:#{#shop}", mode = LockMode.WRITE)
    public void importPrices(long shop) {
      locks.assertHeld();
    }
  }

  static class Outbox {
    @Autowired JdbcTemplate jdbc;

    void sendPending() {
      jdbc.update("UPDATE counter SET total = 1");
    }
  }

  static class Leading {
    @Bean
    Leadership outboxRelay(NamedLocks locks, Outbox outbox) {
      return locks.lead(
          "outbox",
          () -> {
            while (true) {
              outbox.sendPending();
              Thread.sleep(500); // an interrupt ends the task here
            }
          });
    }
  }
}
