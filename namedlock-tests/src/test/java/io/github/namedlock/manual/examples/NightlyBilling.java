package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import java.util.List;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

@Component
public class NightlyBilling {
  private final List<String> tenants = List.of("north", "south");
  private final TenantBilling billing;

  public NightlyBilling(TenantBilling billing) {
    this.billing = billing;
  }

  @Scheduled(cron = "0 0 3 * * *", zone = "UTC")
  @MysqlNamedLock("billing")
  public void billEveryone() {
    for (String tenant : tenants) {
      billing.bill(tenant);
    }
  }
}
