package io.github.namedlock.internal.page;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.NamedJobs;
import io.github.namedlock.RunOutcome;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;

/**
 * {@code /actuator/namedjobs}: runs, pauses and resumes a job. Actuator takes only JSON for an
 * operation with a body, and a page of another site cannot send that without the server's consent.
 */
@WebEndpoint(id = NamedJobsEndpoint.ID, defaultAccess = Access.NONE)
public final class NamedJobsEndpoint {
  static final String ID = "namedjobs";

  /** What to do with a job. */
  public enum Action {
    RUN,
    PAUSE,
    RESUME
  }

  private final NamedJobs jobs;

  public NamedJobsEndpoint(NamedJobs jobs) {
    this.jobs = jobs;
  }

  @WriteOperation
  public WebEndpointResponse<?> change(String job, Action action) {
    return ScriptReply.to(() -> perform(job, action));
  }

  /** A run gives its outcome if it has one within a second, as one that cannot start does. */
  private @Nullable RunOutcome perform(String job, Action action) {
    switch (action) {
      case RUN -> {
        return jobs.runNow(job).completeOnTimeout(null, 1, SECONDS).join();
      }
      case PAUSE -> jobs.pause(job);
      case RESUME -> jobs.resume(job);
    }
    return null;
  }
}
