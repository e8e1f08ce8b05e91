package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** The times that follow from how long the server keeps the locks of a silent node. */
public record Lease(Duration duration) {

  /** The longest that a session is kept open, once given up, for its holders to stop. */
  static final long NOTICE_NANOS = SECONDS.toNanos(1);

  /** How long one attempt to connect may take, whatever the lease. */
  public static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);

  /** The session's {@code wait_timeout}. */
  public long seconds() {
    return (duration.toMillis() + 999) / 1000;
  }

  /** How long after sending its last answered statement a node gives a session's locks up. */
  public Duration trusted() {
    return Duration.ofMillis(duration.toMillis() * 2 / 3);
  }

  /** When the driver gives a statement up. That frees the locks, so it follows the notice. */
  public Duration networkTimeout() {
    return trusted().plusNanos(NOTICE_NANOS).plusSeconds(1);
  }

  /** How long it can take to give a silent session up, and to fail to open the next. */
  public long longestSilenceNanos() {
    return trusted().plus(CONNECT_TIMEOUT).toNanos();
  }

  /** A second, or less where the lease is so short that one late beat would end it. */
  Duration heartbeat() {
    return Collections.min(List.of(Duration.ofSeconds(1), duration.dividedBy(6)));
  }

  /**
   * The longest single wait on the server. A frozen waiter can be granted the lock only within it,
   * and a grant's lease clock has already run for as long as the wait took.
   */
  long sliceSeconds() {
    return Math.max(1, Math.min(3, duration.toSeconds() / 5));
  }
}
