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

/** The least that it takes: the starter and {@code spring.datasource.*}. Ends after one run. */
@SpringBootApplication
@EnableScheduling
public class Minimal {
  private static final CountDownLatch ran = new CountDownLatch(1);

  private final JdbcTemplate jdbc;

  Minimal(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  public static void main(String[] arguments) throws InterruptedException {
    try (ConfigurableApplicationContext ignored = SpringApplication.run(Minimal.class, arguments)) {
      ran.await();
    }
  }

  @Scheduled(fixedRate = 1000)
  @MysqlNamedLock("job")
  public void job() {
    System.out.printf(
        "Boot %s, Java %d, %s, free=%s%n",
        SpringBootVersion.getVersion(),
        Runtime.version().feature(),
        Thread.currentThread(),
        jdbc.queryForObject("SELECT IS_FREE_LOCK(CONCAT(DATABASE(), ':job'))", Boolean.class));
    ran.countDown();
  }
}
