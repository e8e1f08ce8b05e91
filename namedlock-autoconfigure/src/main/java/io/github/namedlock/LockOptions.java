package io.github.namedlock;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The options of {@link MysqlNamedLock}, for {@link NamedLocks}. Start from {@link #defaults()}.
 */
public final class LockOptions {

  /** The most permits that a lock can have. */
  public static final int MAX_PERMITS = 256;

  private static final LockOptions DEFAULTS =
      new LockOptions(
          null,
          true,
          Duration.ZERO,
          Duration.ZERO,
          true,
          false,
          "NamedLocks",
          1,
          LockMode.EXCLUSIVE);

  private final @Nullable Duration timeout;
  private final boolean prefixed;
  private final Duration holdAtLeast;
  private final Duration interruptAfter;
  private final boolean interruptOnLoss;
  private final boolean allowStaleReads;
  private final String label;
  private final int permits;
  private final LockMode mode;

  private LockOptions(
      @Nullable Duration timeout,
      boolean prefixed,
      Duration holdAtLeast,
      Duration interruptAfter,
      boolean interruptOnLoss,
      boolean allowStaleReads,
      String label,
      int permits,
      LockMode mode) {
    requireNonNull(label, "label");
    requireNonNull(mode, "mode");
    if (holdAtLeast.isNegative()) {
      throw new IllegalArgumentException("holdAtLeast cannot be negative, but is " + holdAtLeast);
    }
    if (interruptAfter.isNegative()) {
      throw new IllegalArgumentException(
          "interruptAfter cannot be negative, but is " + interruptAfter);
    }
    if (permits < 1 || permits > MAX_PERMITS) {
      throw new IllegalArgumentException(
          "permits must be from 1 to " + MAX_PERMITS + ", but is " + permits);
    }
    if (permits > 1 && mode != LockMode.EXCLUSIVE) {
      throw new IllegalArgumentException(
          "a lock has permits or a mode, but this one has "
              + permits
              + " permits and mode "
              + mode);
    }
    this.timeout = timeout;
    this.prefixed = prefixed;
    this.holdAtLeast = holdAtLeast;
    this.interruptAfter = interruptAfter;
    this.interruptOnLoss = interruptOnLoss;
    this.allowStaleReads = allowStaleReads;
    this.label = label;
    this.permits = permits;
    this.mode = mode;
  }

  public static LockOptions defaults() {
    return DEFAULTS;
  }

  /** How long to wait: negative is without limit. Unless it is set, the method decides. */
  public LockOptions withTimeout(@Nullable Duration timeout) {
    return new LockOptions(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  /** Whether {@code namedlock.prefix} goes in front of the name. */
  public LockOptions withPrefixed(boolean prefixed) {
    return new LockOptions(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  /** How long after it was taken the lock is kept in any case. */
  public LockOptions withHoldAtLeast(Duration holdAtLeast) {
    return new LockOptions(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  /** When to interrupt the holder: zero is never. */
  public LockOptions withInterruptAfter(Duration interruptAfter) {
    return new LockOptions(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  /** Whether to interrupt the holder when the lock is lost. */
  public LockOptions withInterruptOnLoss(boolean interruptOnLoss) {
    return new LockOptions(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  /** Whether rows and entities read before the lock are acceptable. */
  public LockOptions withAllowStaleReads(boolean allowStaleReads) {
    return new LockOptions(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  /** The {@code name} tag in metrics: keep the number of distinct labels small. */
  public LockOptions withLabel(String label) {
    return new LockOptions(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  /** See {@link MysqlNamedLock#permits()}. */
  public LockOptions withPermits(int permits) {
    return new LockOptions(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  /** See {@link MysqlNamedLock#mode()}. */
  public LockOptions withMode(LockMode mode) {
    return new LockOptions(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  public @Nullable Duration timeout() {
    return timeout;
  }

  public boolean prefixed() {
    return prefixed;
  }

  public Duration holdAtLeast() {
    return holdAtLeast;
  }

  public Duration interruptAfter() {
    return interruptAfter;
  }

  public boolean interruptOnLoss() {
    return interruptOnLoss;
  }

  public boolean allowStaleReads() {
    return allowStaleReads;
  }

  public String label() {
    return label;
  }

  public int permits() {
    return permits;
  }

  public LockMode mode() {
    return mode;
  }

  private List<@Nullable Object> values() {
    return Arrays.asList(
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof LockOptions that && values().equals(that.values());
  }

  @Override
  public int hashCode() {
    return values().hashCode();
  }

  @Override
  public String toString() {
    return String.format(
        "LockOptions[timeout=%s, prefixed=%s, holdAtLeast=%s, interruptAfter=%s,"
            + " interruptOnLoss=%s, allowStaleReads=%s, label=%s, permits=%s, mode=%s]",
        timeout,
        prefixed,
        holdAtLeast,
        interruptAfter,
        interruptOnLoss,
        allowStaleReads,
        label,
        permits,
        mode);
  }
}
