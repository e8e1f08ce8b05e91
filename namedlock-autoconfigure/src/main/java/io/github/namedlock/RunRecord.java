package io.github.namedlock;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What the tables say of one run of a job, or of one part of it. Of several attempts, it shows the
 * latest.
 *
 * @param job the job's id, or else its lock name
 * @param due when the run was due, or when it was asked for by hand
 * @param partition which part this is, from 0
 * @param partitions how many parts the run has
 * @param manual whether {@link NamedJobs#runNow} started it
 * @param state where the run stands
 * @param attempt how many attempts have started
 * @param node where the latest one ran, as {@code application@host/pid}
 * @param started when it started, by that node's clock
 * @param ended when it ended, or was found dead
 * @param outcome how it ended, or why the run could not start. A dead node's is {@code LOST}
 * @param exception what it ended in, with as much of the stack trace as fits 16,000 characters
 * @param lostOn the node of the latest attempt that died or lost its lock, if any did
 */
public record RunRecord(
    String job,
    Instant due,
    int partition,
    int partitions,
    boolean manual,
    State state,
    int attempt,
    @Nullable String node,
    @Nullable Instant started,
    @Nullable Instant ended,
    @Nullable RunOutcome outcome,
    @Nullable String exception,
    @Nullable String lostOn) {

  /** Where a run stands. */
  public enum State {
    /** It is yet to start, or to be tried again. */
    WAITING,
    /** An attempt has started. */
    RUNNING,
    /** The method returned or its transaction committed, so it is never tried again. */
    DONE,
    /** It is not done, and has no attempt left. */
    GIVEN_UP,
    /** It is not done, and a later run has started in its place. */
    SUPERSEDED
  }
}
