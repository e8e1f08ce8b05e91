package io.github.namedlock;

import org.jspecify.annotations.Nullable;

/**
 * The server or its tables could not be reached, or it cannot give an exclusive lock. If this comes
 * from taking a lock, the work did not run.
 */
public final class NamedLockUnavailableException extends NamedLockException {
  private static final long serialVersionUID = 1;

  public NamedLockUnavailableException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }

  public NamedLockUnavailableException(String message, @Nullable Throwable cause, String lockName) {
    super(message, cause, lockName);
  }
}
