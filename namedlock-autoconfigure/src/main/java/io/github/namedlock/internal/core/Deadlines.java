package io.github.namedlock.internal.core;

import java.time.Duration;

/** Arithmetic on {@link System#nanoTime()} that no duration can overflow. */
final class Deadlines {
  private static final Duration NEVER = Duration.ofDays(100 * 365);

  private Deadlines() {}

  /** A negative or huge duration becomes a century. */
  static long nanos(Duration duration) {
    return (duration.isNegative() || duration.compareTo(NEVER) > 0 ? NEVER : duration).toNanos();
  }
}
