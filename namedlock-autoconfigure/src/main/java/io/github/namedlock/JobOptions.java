package io.github.namedlock;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The options of {@link NamedJob} and of the job's lock, for {@link NamedJobs}. */
public final class JobOptions {

  private static final int MAX_PARTITIONS = 256;

  private static final JobOptions DEFAULTS =
      new JobOptions("", 1, Duration.ZERO, 1, Duration.ofSeconds(10), LockOptions.defaults());

  private final String id;
  private final int partitions;
  private final Duration catchUp;
  private final int attempts;
  private final Duration backoff;
  private final LockOptions lockOptions;

  private JobOptions(
      String id,
      int partitions,
      Duration catchUp,
      int attempts,
      Duration backoff,
      LockOptions lockOptions) {
    requireNonNull(lockOptions, "lockOptions");
    check(
        partitions >= 1 && partitions <= MAX_PARTITIONS,
        "partitions must be from 1 to " + MAX_PARTITIONS,
        partitions);
    check(
        !requireNonNull(catchUp, "catchUp").isNegative(), "catchUp must not be negative", catchUp);
    check(attempts >= 1, "attempts must be at least 1", attempts);
    check(
        !requireNonNull(backoff, "backoff").isNegative(), "backoff must not be negative", backoff);
    if (partitions > 1 && (lockOptions.permits() > 1 || lockOptions.mode() != LockMode.EXCLUSIVE)) {
      throw new IllegalArgumentException(
          "a job with partitions has an exclusive lock for each part, so it can have neither"
              + " permits nor a mode");
    }
    this.id = requireNonNull(id, "id").strip();
    this.partitions = partitions;
    this.catchUp = catchUp;
    this.attempts = attempts;
    this.backoff = backoff;
    this.lockOptions = lockOptions;
  }

  private static void check(boolean valid, String rule, Object value) {
    if (!valid) {
      throw new IllegalArgumentException(rule + ", but is " + value);
    }
  }

  /** No id, one part, no catch-up, one attempt, and {@link LockOptions#defaults()}. */
  public static JobOptions defaults() {
    return DEFAULTS;
  }

  /** See {@link NamedJob#id()}. */
  public JobOptions withId(String id) {
    return new JobOptions(id, partitions, catchUp, attempts, backoff, lockOptions);
  }

  /** See {@link NamedJob#partitions()}. */
  public JobOptions withPartitions(int partitions) {
    return new JobOptions(id, partitions, catchUp, attempts, backoff, lockOptions);
  }

  /** See {@link NamedJob#catchUp()}. */
  public JobOptions withCatchUp(Duration catchUp) {
    return new JobOptions(id, partitions, catchUp, attempts, backoff, lockOptions);
  }

  /** See {@link NamedJob#attempts()}. */
  public JobOptions withAttempts(int attempts) {
    return new JobOptions(id, partitions, catchUp, attempts, backoff, lockOptions);
  }

  /** See {@link NamedJob#backoff()}. */
  public JobOptions withBackoff(Duration backoff) {
    return new JobOptions(id, partitions, catchUp, attempts, backoff, lockOptions);
  }

  /** Their label is also the job's {@code task} tag in metrics. */
  public JobOptions withLockOptions(LockOptions lockOptions) {
    return new JobOptions(id, partitions, catchUp, attempts, backoff, lockOptions);
  }

  /** Empty if there is none. */
  public String id() {
    return id;
  }

  public int partitions() {
    return partitions;
  }

  /** Zero if no run is made up. */
  public Duration catchUp() {
    return catchUp;
  }

  public int attempts() {
    return attempts;
  }

  public Duration backoff() {
    return backoff;
  }

  public LockOptions lockOptions() {
    return lockOptions;
  }

  private List<Object> values() {
    return List.of(id, partitions, catchUp, attempts, backoff, lockOptions);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof JobOptions that && values().equals(that.values());
  }

  @Override
  public int hashCode() {
    return values().hashCode();
  }

  @Override
  public String toString() {
    return "JobOptions[id=%s, partitions=%s, catchUp=%s, attempts=%s, backoff=%s, %s]"
        .formatted(id, partitions, catchUp, attempts, backoff, lockOptions);
  }
}
