package io.github.namedlock;

import static java.util.Objects.requireNonNull;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The options of {@link NamedJob} and of the job's lock, for {@link NamedJobs}. */
public final class JobOptions {

  private static final int MAX_PARTITIONS = 256;
  private static final JobOptions DEFAULTS = new JobOptions("", 1, LockOptions.defaults());

  private final String id;
  private final int partitions;
  private final LockOptions lockOptions;

  private JobOptions(String id, int partitions, LockOptions lockOptions) {
    requireNonNull(lockOptions, "lockOptions");
    if (partitions < 1 || partitions > MAX_PARTITIONS) {
      throw new IllegalArgumentException(
          "partitions must be from 1 to " + MAX_PARTITIONS + ", but is " + partitions);
    }
    if (partitions > 1 && (lockOptions.permits() > 1 || lockOptions.mode() != LockMode.EXCLUSIVE)) {
      throw new IllegalArgumentException(
          "a job with partitions has an exclusive lock for each part, so it can have neither"
              + " permits nor a mode");
    }
    this.id = requireNonNull(id, "id").strip();
    this.partitions = partitions;
    this.lockOptions = lockOptions;
  }

  /** No id, one part, and {@link LockOptions#defaults()}. */
  public static JobOptions defaults() {
    return DEFAULTS;
  }

  /** See {@link NamedJob#id()}. */
  public JobOptions withId(String id) {
    return new JobOptions(id, partitions, lockOptions);
  }

  /** See {@link NamedJob#partitions()}. */
  public JobOptions withPartitions(int partitions) {
    return new JobOptions(id, partitions, lockOptions);
  }

  /** Their label is also the job's {@code task} tag in metrics. */
  public JobOptions withLockOptions(LockOptions lockOptions) {
    return new JobOptions(id, partitions, lockOptions);
  }

  /** Empty if there is none. */
  public String id() {
    return id;
  }

  public int partitions() {
    return partitions;
  }

  public LockOptions lockOptions() {
    return lockOptions;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof JobOptions that
        && id.equals(that.id)
        && partitions == that.partitions
        && lockOptions.equals(that.lockOptions);
  }

  @Override
  public int hashCode() {
    return Objects.hash(id, partitions, lockOptions);
  }

  @Override
  public String toString() {
    return "JobOptions[id=" + id + ", partitions=" + partitions + ", " + lockOptions + "]";
  }
}
