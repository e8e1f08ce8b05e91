package io.github.namedlock;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Declare one as a bean to hear what locks and jobs do on this node.
 *
 * <p>Each listener is called in order on a thread of its own, so one that throws or is slow harms
 * no lock. One that falls 10,000 events behind misses events, and a warning says so.
 */
public interface NamedLockListener {

  /** A lock was taken after waiting for the event's duration. Re-entry is not reported. */
  default void acquired(LockEvent event) {}

  /** A lock was given up after being held for the event's duration. */
  default void released(LockEvent event) {}

  /** A wait ended because someone else kept the lock. */
  default void busy(LockEvent event) {}

  /** A wait ended because it was part of a deadlock. */
  default void deadlock(LockEvent event) {}

  /** A wait ended because the server could not be reached or was refused. */
  default void unavailable(LockEvent event) {}

  /** A lock was lost after being held for the event's duration. */
  default void lost(LockEvent event) {}

  /** A transaction was rolled back because its lock was lost. */
  default void commitRefused(LockEvent event) {}

  /** This node did not call a job's method for a due run. */
  default void runSkipped(RunEvent event) {}

  /** This node has taken a run, or a part of one, and is about to take the job's lock. */
  default void runStarted(JobRun run) {}

  /** A run or part that this node had started has ended. */
  default void runEnded(RunEvent event) {}

  /**
   * Something that happened to one lock.
   *
   * @param name the name as the server knows it, or as it was given if no server has answered yet
   * @param label the annotation's name template, or {@link LockOptions#label()}
   * @param duration the time waited or held
   * @param cause what went wrong, or empty
   */
  record LockEvent(String name, String label, Duration duration, String cause) {}

  /**
   * What became of one run, or of one part of it.
   *
   * @param job the bean and method, as {@code bean.method}, or the name of a job from {@link
   *     NamedJobs}
   * @param label the {@code task} tag in metrics: {@code bean.method}, or {@link
   *     LockOptions#label()}
   * @param due when the run was due, or when it was asked for by hand
   * @param outcome what this node did with it
   * @param node this node, as {@code application@host/pid}
   * @param part from 0, or -1 for a whole run that has several
   * @param manual whether {@link NamedJobs#runNow} started it
   * @param duration from its start to its end, or zero if it was skipped
   * @param exception what it ended in, if anything
   */
  record RunEvent(
      String job,
      String label,
      Instant due,
      RunOutcome outcome,
      String node,
      int part,
      boolean manual,
      Duration duration,
      @Nullable Throwable exception) {}
}
