package io.github.namedlock.sample;

import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import java.time.Instant;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

/**
 * Mails every subscriber once a day, however many nodes there are. If a node dies half-way, its
 * mail is rolled back and another node does the run.
 */
@Component
public class Digest {
  private static final Logger log = LoggerFactory.getLogger(Digest.class);
  private static final long MILLIS_PER_MAIL = 50;

  private final JdbcTemplate jdbc;
  private final String node;

  Digest(JdbcTemplate jdbc, @Value("${spring.application.name}") String node) {
    this.jdbc = jdbc;
    this.node = node;
  }

  @Scheduled(cron = "${shop.digest.cron:0 0 8 * * *}")
  @MysqlNamedLock("digest")
  @NamedJob(attempts = "3", backoff = "200ms", catchUp = "4h")
  @Transactional
  public void send() throws InterruptedException {
    List<String> subscribers =
        jdbc.query("SELECT address FROM subscriber", (row, number) -> row.getString(1));
    int attempt = JobRun.current().map(JobRun::attempt).orElse(1);
    log.info(
        "sends the digest to {} subscriber(s){}",
        subscribers.size(),
        attempt > 1 ? ", in attempt " + attempt : "");
    mail("digest", subscribers);
  }

  /** Off by default. The demo switches it on to show what nodes do with no lock. */
  @Scheduled(cron = "${shop.unlocked-digest.cron:-}")
  public void sendUnlocked() throws InterruptedException {
    mail("unlocked digest", List.of("reader@example.com"));
  }

  private void mail(String subject, List<String> addresses) throws InterruptedException {
    long issuedAt = JobRun.current().map(JobRun::due).orElseGet(Instant::now).toEpochMilli();
    for (String address : addresses) {
      jdbc.update("INSERT INTO mail VALUES (?, ?, ?, ?)", subject, address, node, issuedAt);
      Thread.sleep(MILLIS_PER_MAIL);
    }
  }
}
