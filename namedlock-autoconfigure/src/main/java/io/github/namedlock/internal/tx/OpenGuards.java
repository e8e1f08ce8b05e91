package io.github.namedlock.internal.tx;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.mysql.CommitGuard;
import io.github.namedlock.internal.server.LibraryThreads;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The commit guards of this node that the server has not been seen to release. An {@link Error} in
 * mid-commit can leave one on a pooled connection, where it would keep its lock from everyone. So
 * the timer destroys the connection of a guard that has outlived its commit or its lock.
 */
final class OpenGuards {

  /** A commit may still be ending if another thread has closed its lock. */
  private static final long GRACE_NANOS = SECONDS.toNanos(1);

  private static final class Watch {
    final List<LocalHold> holds;
    volatile boolean commitEnded;
    long neededAt = System.nanoTime();

    Watch(List<LocalHold> holds) {
      this.holds = holds;
    }
  }

  private final Map<CommitGuard, Watch> guards = new ConcurrentHashMap<>();
  private final LibraryThreads threads;

  OpenGuards(LibraryThreads threads) {
    this.threads = threads;
    threads.onTick(now -> guards.forEach((guard, watch) -> check(guard, watch, now)));
  }

  /** Called before the guard is taken. */
  void add(CommitGuard guard, List<LocalHold> holds) {
    guards.put(guard, new Watch(holds));
    holds.forEach(hold -> hold.setGuardOpen(true));
  }

  /** Releases a guard, or destroys its connection. */
  void release(CommitGuard guard) {
    Watch watch = guards.get(guard);
    if (watch == null) {
      return;
    }
    try {
      if (guard.release()) {
        guards.remove(guard);
        watch.holds.forEach(hold -> hold.setGuardOpen(false));
      }
    } finally {
      watch.commitEnded = true;
    }
  }

  private void check(CommitGuard guard, Watch watch, long now) {
    if (!watch.commitEnded && watch.holds.stream().noneMatch(LocalHold::isReleased)) {
      watch.neededAt = now;
    } else if (now - watch.neededAt > GRACE_NANOS) {
      watch.neededAt = now;
      threads.tryExecute(
          () -> {
            if (guard.destroy()) {
              guards.remove(guard);
            }
          });
    }
  }
}
