package io.github.namedlock;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import org.springframework.scheduling.Trigger;

/** Registers jobs in code, and runs any job by hand. Inject it as a bean. */
public interface NamedJobs {

  /** With {@link JobOptions#defaults()}. */
  default ScheduledFuture<?> schedule(String name, Trigger trigger, Runnable task) {
    return schedule(name, trigger, JobOptions.defaults(), task);
  }

  /**
   * Schedules a task on this node, under the lock {@code name}. Each due run happens on one of the
   * nodes that have scheduled this name with this trigger. Scheduling a name again replaces its
   * task.
   *
   * @param trigger a {@code CronTrigger} or a {@code PeriodicTrigger}, as all nodes must agree on
   *     when a run is due
   * @return cancels the job on this node
   * @throws IllegalArgumentException for any other trigger or a bad name, or if an annotated job
   *     has the same name and schedule
   */
  ScheduledFuture<?> schedule(String name, Trigger trigger, JobOptions options, Runnable task);

  /**
   * Runs a job on this node, with all its parts, on another thread. It is an extra run, which does
   * not stand in for a due one. While a scheduled run is going on it ends as {@link
   * RunOutcome#STILL_RUNNING}.
   *
   * @param job the job's id, or else its lock name
   * @return completes with {@link RunOutcome#RAN}, or with the first thing that went wrong. It
   *     stays open if an executor for {@code @Async} discards the call
   * @throws IllegalArgumentException if this node has no such job, or more than one
   */
  CompletableFuture<RunOutcome> runNow(String job);
}
