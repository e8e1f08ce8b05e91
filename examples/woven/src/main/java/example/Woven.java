package example;

import io.github.namedlock.MysqlNamedLock;
import java.util.concurrent.CountDownLatch;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** A job that calls a private locked method, which takes weaving. Ends after one run. */
@SpringBootApplication
@EnableScheduling
public class Woven {

  private static final CountDownLatch ran = new CountDownLatch(1);

  private final JdbcTemplate jdbc;

  Woven(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  public static void main(String[] arguments) throws InterruptedException {
    try (ConfigurableApplicationContext ignored = SpringApplication.run(Woven.class, arguments)) {
      ran.await();
    }
  }

  @Scheduled(fixedRate = 1000)
  @MysqlNamedLock("billing")
  public void billEveryone() {
    bill("acme");
  }

  @MysqlNamedLock("billing:#{#tenant}")
  private void bill(String tenant) {
    System.out.printf(
        "Boot %s, free=%s%n",
        SpringBootVersion.getVersion(),
        jdbc.queryForObject(
            "SELECT IS_FREE_LOCK(CONCAT(DATABASE(), ':billing:', ?))", Boolean.class, tenant));
    ran.countDown();
  }
}
