package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The queues that want to poll before the next tick, and from when. Their polls join statements
 * that are sent anyway. The {@code LockTable}'s monitor guards it. A queue that an {@link Error}
 * drops from here is still polled at a tick.
 */
final class PollTimes {

  /** More would hold up the statement that they join. The rest come first next time. */
  private static final int MOST_AT_ONCE = 32;

  /** About ten times what a poll costs the server, so that polls take a tenth of its session. */
  private static final long SPACING_NANOS = MICROSECONDS.toNanos(50);

  private final Map<LockQueue, Long> times = new LinkedHashMap<>();
  private long notBefore = System.nanoTime();

  /** {@code at} is by {@link System#nanoTime}. A queue that has a time already keeps it. */
  void add(LockQueue queue, long at) {
    times.putIfAbsent(queue, at);
  }

  void clear() {
    times.clear();
  }

  boolean isEmpty() {
    return times.isEmpty();
  }

  /** Removes and returns some queues whose time has come. */
  List<LockQueue> takeDue(long now) {
    if (now - notBefore < 0) {
      return List.of();
    }
    List<LockQueue> due =
        times.entrySet().stream()
            .filter(time -> now - time.getValue() >= 0)
            .limit(MOST_AT_ONCE)
            .map(Map.Entry::getKey)
            .toList();
    due.forEach(times::remove);
    notBefore = now + SPACING_NANOS * Math.max(1, due.size());
    return due;
  }
}
