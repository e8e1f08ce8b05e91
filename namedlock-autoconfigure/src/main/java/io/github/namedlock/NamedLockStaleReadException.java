package io.github.namedlock;

/**
 * The work would have built on data that was read before the lock and cannot be made current, so it
 * did not run, or was rolled back. The message names the transaction or the entity, and the fix.
 */
public final class NamedLockStaleReadException extends NamedLockException {
  private static final long serialVersionUID = 1;

  public NamedLockStaleReadException(String message, String lockName) {
    super(message, null, lockName);
  }
}
