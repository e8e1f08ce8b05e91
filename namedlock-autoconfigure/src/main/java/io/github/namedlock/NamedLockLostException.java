package io.github.namedlock;

/** The lock went away while work ran under it, so another node may have run at the same time. */
public final class NamedLockLostException extends NamedLockException {
  private static final long serialVersionUID = 1;

  public NamedLockLostException(String message) {
    super(message);
  }

  public NamedLockLostException(String message, String lockName) {
    super(message, null, lockName);
  }
}
