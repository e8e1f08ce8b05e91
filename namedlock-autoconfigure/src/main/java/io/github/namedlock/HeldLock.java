package io.github.namedlock;

/**
 * A lock that belongs to the thread that took it, until it is closed. If that thread ends first,
 * the lock is freed and counts as lost.
 */
public interface HeldLock extends AutoCloseable {

  /** The name as the server knows it. Several names are joined with commas. */
  String name();

  /** Whether the lock is still held, as far as this node knows. Asks nothing of the server. */
  boolean isHeld();

  /**
   * Checks {@link #isHeld()}.
   *
   * @throws NamedLockLostException if the lock was lost
   * @throws IllegalStateException if it was closed
   */
  void assertHeld();

  /**
   * A fencing token, which is greater than that of every earlier holder. Send it with each write to
   * a store that refuses a token below the greatest it has seen. It is drawn on first use, and
   * needs {@code namedlock.tables}.
   *
   * @throws NamedLockLostException if the lock was lost
   * @throws NamedLockUnavailableException if none could be drawn
   * @throws IllegalStateException if the lock was closed
   */
  long token();

  /**
   * Releases the lock: now, or inside a transaction when that completes. A second call does
   * nothing.
   *
   * @throws NamedLockLostException if the lock was lost before this call
   */
  @Override
  void close();
}
