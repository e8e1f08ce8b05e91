package io.github.namedlock;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import org.springframework.scheduling.Trigger;

/**
 * Registers jobs in code, and runs, pauses and looks back on any job. Inject it as a bean.
 *
 * <p>A job is addressed by its id, or else by its lock name. If this node has no such job, or more
 * than one, a method throws {@link IllegalArgumentException}. One that needs {@code
 * namedlock.tables} throws {@link NamedLockException} without them, and {@link
 * NamedLockUnavailableException} if they cannot be read or written.
 */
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
   * @return completes with {@link RunOutcome#RAN}, or with the first thing that went wrong. It
   *     stays open if an executor for {@code @Async} discards the call
   */
  CompletableFuture<RunOutcome> runNow(String job);

  /**
   * Keeps all nodes from starting the job's runs until it is resumed, across restarts. What is
   * running goes on, and {@link #runNow} still works. Needs {@code namedlock.tables}.
   */
  void pause(String job);

  /**
   * Ends a pause, if there is one. Runs that fell in it are not made up. Needs {@code
   * namedlock.tables}.
   */
  void resume(String job);

  /**
   * The job's runs on all nodes, the latest first, with a record for each part. Needs {@code
   * namedlock.tables}.
   *
   * @param limit the most records to return, from 1 to 10,000
   */
  List<RunRecord> history(String job, int limit);
}
