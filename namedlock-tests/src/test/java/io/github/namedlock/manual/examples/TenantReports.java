package io.github.namedlock.manual.examples;

import io.github.namedlock.NamedJobs;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledFuture;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.stereotype.Service;

@Service
public class TenantReports {
  private final Map<String, ScheduledFuture<?>> reports = new ConcurrentHashMap<>();
  private final NamedJobs jobs;

  public TenantReports(NamedJobs jobs) {
    this.jobs = jobs;
  }

  public void addTenant(String tenant, String cron) {
    Trigger trigger = new CronTrigger(cron, ZoneOffset.UTC);
    reports.put(tenant, jobs.schedule("report:" + tenant, trigger, () -> report(tenant)));
  }

  public void removeTenant(String tenant) {
    reports.remove(tenant).cancel(false);
  }

  private void report(String tenant) {
    System.getLogger("reports").log(System.Logger.Level.DEBUG, tenant);
  }
}
