package io.github.namedlock;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The options of {@link MysqlNamedLock}, for {@link NamedLocks}. Start from {@link #defaults()}.
 *
 * @param timeout how long to wait: negative is without limit, null is the method's default
 * @param prefixed whether {@code namedlock.prefix} goes in front of the name
 * @param holdAtLeast how long after it was taken the lock is kept in any case
 * @param interruptAfter when to interrupt the holder: zero is never
 * @param interruptOnLoss whether to interrupt the holder when the lock is lost
 * @param allowStaleReads whether rows and entities read before the lock are acceptable
 * @param label the {@code name} tag in metrics: keep the number of distinct labels small
 */
public record LockOptions(
    @Nullable Duration timeout,
    boolean prefixed,
    Duration holdAtLeast,
    Duration interruptAfter,
    boolean interruptOnLoss,
    boolean allowStaleReads,
    String label) {

  private static final LockOptions DEFAULTS =
      new LockOptions(null, true, Duration.ZERO, Duration.ZERO, true, false, "NamedLocks");

  public LockOptions {
    requireNonNull(label, "label");
    if (holdAtLeast.isNegative()) {
      throw new IllegalArgumentException("holdAtLeast cannot be negative, but is " + holdAtLeast);
    }
    if (interruptAfter.isNegative()) {
      throw new IllegalArgumentException(
          "interruptAfter cannot be negative, but is " + interruptAfter);
    }
  }

  public static LockOptions defaults() {
    return DEFAULTS;
  }

  public LockOptions withTimeout(Duration timeout) {
    return new LockOptions(
        timeout, prefixed, holdAtLeast, interruptAfter, interruptOnLoss, allowStaleReads, label);
  }

  public LockOptions withPrefixed(boolean prefixed) {
    return new LockOptions(
        timeout, prefixed, holdAtLeast, interruptAfter, interruptOnLoss, allowStaleReads, label);
  }

  public LockOptions withHoldAtLeast(Duration holdAtLeast) {
    return new LockOptions(
        timeout, prefixed, holdAtLeast, interruptAfter, interruptOnLoss, allowStaleReads, label);
  }

  public LockOptions withInterruptAfter(Duration interruptAfter) {
    return new LockOptions(
        timeout, prefixed, holdAtLeast, interruptAfter, interruptOnLoss, allowStaleReads, label);
  }

  public LockOptions withInterruptOnLoss(boolean interruptOnLoss) {
    return new LockOptions(
        timeout, prefixed, holdAtLeast, interruptAfter, interruptOnLoss, allowStaleReads, label);
  }

  public LockOptions withAllowStaleReads(boolean allowStaleReads) {
    return new LockOptions(
        timeout, prefixed, holdAtLeast, interruptAfter, interruptOnLoss, allowStaleReads, label);
  }

  public LockOptions withLabel(String label) {
    return new LockOptions(
        timeout, prefixed, holdAtLeast, interruptAfter, interruptOnLoss, allowStaleReads, label);
  }
}
