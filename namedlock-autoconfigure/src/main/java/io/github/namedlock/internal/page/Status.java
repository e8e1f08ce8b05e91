package io.github.namedlock.internal.page;

import io.github.namedlock.LockMode;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.leader.Leaders;
import io.github.namedlock.internal.observe.LockHealth;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that one refresh of the page shows.
 *
 * @param tables whether this node has tables
 * @param tablesProblem why they could not be read, so that {@code jobs} shows this node alone
 * @param locks those that have been held or awaited longest, out of {@code lockCount}
 * @param controls null where the buttons are off
 */
record Status(
    String node,
    Instant now,
    LockHealth session,
    boolean tables,
    @Nullable String tablesProblem,
    JobList jobs,
    List<Lock> locks,
    int lockCount,
    List<Leaders.LeaderState> leaders,
    @Nullable Controls controls) {

  /** A name that this node holds or waits for. */
  record Lock(
      String name,
      LockMode mode,
      int permits,
      int holders,
      @Nullable String thread,
      long heldMillis,
      int waiters,
      long waitedMillis,
      boolean lost) {

    static Lock of(LockEngine.LockState lock) {
      return new Lock(
          lock.name(),
          lock.mode(),
          lock.permits(),
          lock.holders(),
          lock.thread(),
          millis(lock.age()),
          lock.waiters(),
          millis(lock.waited()),
          lock.lost());
    }

    private static long millis(@Nullable Duration time) {
      return time == null ? 0 : time.toMillis();
    }

    long oldestMillis() {
      return Math.max(heldMillis, waitedMillis);
    }
  }

  /**
   * Where the buttons send their requests.
   *
   * @param path relative to the page
   * @param csrf whether a GET there gives a token to send along
   */
  record Controls(String path, boolean csrf) {}
}
