package io.github.namedlock;

import io.github.namedlock.internal.jobs.CurrentRun;
import java.time.Instant;
import java.util.Optional;

/**
 * A run of a job that this node has taken, or one part of it.
 *
 * @param job the job's id, or else its lock name
 * @param due when the run was due, or when it was asked for by hand
 * @param attempt which of the {@linkplain NamedJob#attempts() attempts} this is, from 1. A retry by
 *     your own advice continues it
 * @param partition which part this is, from 0
 * @param partitions how many parts the run has
 * @param manual whether {@link NamedJobs#runNow} started it
 */
public record JobRun(
    String job, Instant due, int attempt, int partition, int partitions, boolean manual) {

  /** The run that this thread is doing. Empty in a direct call of the job's method. */
  public static Optional<JobRun> current() {
    return Optional.ofNullable(CurrentRun.get());
  }
}
