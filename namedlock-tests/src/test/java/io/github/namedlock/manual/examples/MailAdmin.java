package io.github.namedlock.manual.examples;

import io.github.namedlock.NamedJobs;
import io.github.namedlock.RunOutcome;
import org.springframework.stereotype.Service;

@Service
public class MailAdmin {
  private final NamedJobs jobs;

  public MailAdmin(NamedJobs jobs) {
    this.jobs = jobs;
  }

  public RunOutcome sendNow() {
    return jobs.runNow("daily-mail").join();
  }
}
