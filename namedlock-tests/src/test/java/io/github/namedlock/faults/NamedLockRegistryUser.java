package io.github.namedlock.faults;

import io.github.namedlock.integration.NamedLockRegistry;
import java.util.UUID;
import java.util.function.Consumer;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.integration.leader.Context;
import org.springframework.integration.leader.DefaultCandidate;
import org.springframework.integration.support.leader.LockRegistryLeaderInitiator;

/** Leader election with Spring Integration's own initiator. */
class NamedLockRegistryUser {
  @Autowired NamedLockRegistry registry;

  void standForElection(Consumer<String> report) {
    DefaultCandidate candidate =
        new DefaultCandidate(UUID.randomUUID().toString(), "leader") {
          @Override
          public void onGranted(Context context) {
            report.accept("granted");
          }

          @Override
          public void onRevoked(Context context) {
            report.accept("revoked");
          }
        };
    new LockRegistryLeaderInitiator(registry, candidate).start();
  }
}
