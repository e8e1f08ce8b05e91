package io.github.namedlock;

/** The wait could never end, because the lock's holder waits for a lock that this thread has. */
public final class NamedLockDeadlockException extends NamedLockException {
  private static final long serialVersionUID = 1;

  public NamedLockDeadlockException(String message) {
    super(message);
  }

  public NamedLockDeadlockException(String message, String lockName) {
    super(message, null, lockName);
  }
}
