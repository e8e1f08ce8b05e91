package io.github.namedlock.internal.core;

import java.util.ArrayList;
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

  private final Map<LockQueue, Long> times = new LinkedHashMap<>();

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

  /** Removes and returns the queues whose time has come. */
  List<LockQueue> takeDue() {
    long now = System.nanoTime();
    List<LockQueue> due = new ArrayList<>();
    for (Map.Entry<LockQueue, Long> time : times.entrySet()) {
      if (due.size() < MOST_AT_ONCE && now - time.getValue() >= 0) {
        due.add(time.getKey());
      }
    }
    due.forEach(times::remove);
    return due;
  }
}
