package io.github.namedlock.manual.examples;

import io.github.namedlock.integration.NamedLockRegistry;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.integration.support.leader.LockRegistryLeaderInitiator;

@Configuration
public class Election {
  @Bean
  LockRegistryLeaderInitiator leaderInitiator(NamedLockRegistry registry) {
    return new LockRegistryLeaderInitiator(registry);
  }
}
