package io.github.namedlock.manual.examples;

import io.github.namedlock.NamedJobs;
import io.github.namedlock.RunRecord;
import java.util.List;
import org.springframework.stereotype.Service;

@Service
public class FeeAdmin {
  private final NamedJobs jobs;

  public FeeAdmin(NamedJobs jobs) {
    this.jobs = jobs;
  }

  public void stopCharging() {
    jobs.pause("daily-fee");
  }

  public void startCharging() {
    jobs.resume("daily-fee");
  }

  public List<RunRecord> lastTen() {
    return jobs.history("daily-fee", 10);
  }
}
