package io.github.namedlock.sample;

import io.github.namedlock.NamedLockListener;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.scheduling.annotation.EnableScheduling;

@SpringBootApplication
@EnableScheduling
public class ShopApplication {
  private static final Logger log = LoggerFactory.getLogger(ShopApplication.class);

  public static void main(String[] arguments) {
    SpringApplication.run(ShopApplication.class, arguments);
  }

  /** Runs before the web server and the scheduler start. */
  @Bean
  SmartInitializingSingleton migrateOnStartup(Migration migration) {
    return migration::migrate;
  }

  @Bean
  NamedLockListener skippedRuns() {
    return new NamedLockListener() {
      @Override
      public void runSkipped(RunEvent event) {
        if (event.job().equals("digest.send")) {
          log.info("skipped the digest ({})", event.outcome());
        }
      }
    };
  }
}
