package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Waits on the server for a busy name, so that it is handed over the moment it is free. The result
 * is the try: one that was granted is the caller's to release.
 */
public final class WaitTask extends SpareTask<ServerLock> {

  private final LockName name;
  private final long deadline;
  private final Lease lease;
  private @Nullable ServerLock lock;
  private volatile boolean cancelled;

  public WaitTask(LockName name, long deadline, Lease lease) {
    this.name = name;
    this.deadline = deadline;
    this.lease = lease;
  }

  /** Returns true if it will have no turn. One that has begun still ends with a result. */
  public synchronized boolean cancel() {
    cancelled = true;
    return session() == null;
  }

  @Override
  boolean isCancelled() {
    return cancelled;
  }

  @Override
  ServerLock run(LeasedSession spare, BooleanSupplier crowded) {
    if (lock == null) {
      // While a session waits, it can neither serve another task nor release a lock that it has.
      boolean brief = crowded.getAsBoolean() || spare.hasLocksInUse();
      long wanted = brief ? 1 : NANOSECONDS.toSeconds(deadline - System.nanoTime()) + 1;
      lock = ServerLock.waitFor(name, spare, Math.max(1, Math.min(lease.sliceSeconds(), wanted)));
    }
    try {
      spare.await(lock.answered());
      if (lock.metCommitGuard()) {
        // The queue would release it too, but only after the pause, which paces the next wait.
        spare.await(lock.release());
        Futures.sleep(10);
      }
    } catch (SessionFailure failure) {
      // The caller finds it in the result. The pause keeps its next wait from following at once.
      Futures.sleep(10);
    }
    return lock;
  }
}
