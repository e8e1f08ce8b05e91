package io.github.namedlock.internal.core;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The names that an acquisition asks for together, in their order.
 *
 * @param refusalIsFinal whether a refusal of one ends the call. Otherwise that name is then waited
 *     for alone
 */
record Round(List<Waiter> waiters, long startedAt, boolean refusalIsFinal) {

  /** Null once every name has been granted or refused. */
  @Nullable Waiter lastWaiting() {
    for (int i = waiters.size() - 1; i >= 0; i--) {
      if (waiters.get(i).isWaiting()) {
        return waiters.get(i);
      }
    }
    return null;
  }

  /** The place of the first name that was not granted, or the number of names if all were. */
  int firstGap() {
    int gap = 0;
    while (gap < waiters.size() && waiters.get(gap).hold != null) {
      gap++;
    }
    return gap;
  }

  /** What has been granted from one place up to another. */
  List<LocalHold> holds(int from, int to) {
    List<LocalHold> holds = new ArrayList<>(to - from);
    for (int i = from; i < to; i++) {
      LocalHold hold = waiters.get(i).hold;
      if (hold != null) {
        holds.add(hold);
      }
    }
    return holds;
  }
}
