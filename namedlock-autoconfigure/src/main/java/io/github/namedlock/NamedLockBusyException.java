package io.github.namedlock;

/** Someone else still had the lock when the timeout ended. The work did not run. */
public final class NamedLockBusyException extends NamedLockException {
  private static final long serialVersionUID = 1;

  public NamedLockBusyException(String message) {
    super(message);
  }

  public NamedLockBusyException(String message, String lockName) {
    super(message, null, lockName);
  }
}
