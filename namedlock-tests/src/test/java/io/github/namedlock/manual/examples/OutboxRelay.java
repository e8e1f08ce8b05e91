package io.github.namedlock.manual.examples;

import io.github.namedlock.Leadership;
import io.github.namedlock.NamedLocks;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration
public class OutboxRelay {
  public interface Outbox {
    void sendPending();
  }

  @Bean
  Leadership outboxLeader(NamedLocks locks, Outbox outbox) {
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
