package io.github.namedlock.internal.core;

import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * A locked call, or a transaction that keeps a lock, as the queues see it. Ending one is a single
 * write, which needs neither memory nor the monitor, so even a caller in trouble gives its locks
 * and its places in the queues up.
 */
final class LockUser {

  /** Whether it only keeps locks for a transaction, with no work of its own. */
  final boolean forTransaction;

  /** The thread that does the work or waits for it, and may re-enter the locks. */
  volatile @Nullable Thread thread;

  volatile boolean ended;

  /** The JVM is slow to make up an object's first hash code, and each call would need one. */
  private final int hash = ThreadLocalRandom.current().nextInt();

  LockUser(boolean forTransaction) {
    this.forTransaction = forTransaction;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return this == other;
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
