package io.github.namedlock.internal.core;

import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.ServerLock;
import io.github.namedlock.internal.server.ServerWait;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One name that somebody on this node holds or wants. Guarded by the monitor. */
final class Entry {
  final LockName name;
  final Deque<Waiter> waiters = new ArrayDeque<>(2);

  /** The waiters whose time is up. Each leaves with the next answer that is fresh enough for it. */
  final List<Waiter> overdue = new ArrayList<>(0);

  @Nullable LocalHold holder;
  @Nullable ServerLock grant;
  @Nullable ServerWait serverWait;

  /** The number of zero-wait takes sent so far, of which one at most is in flight. */
  long asks;

  boolean asking;
  int releasing;

  Entry(LockName name) {
    this.name = name;
  }
}
