package io.github.namedlock;

import org.jspecify.annotations.Nullable;

/** The server could not be reached, or cannot give an exclusive lock. The work did not run. */
public final class NamedLockUnavailableException extends NamedLockException {
  private static final long serialVersionUID = 1;

  public NamedLockUnavailableException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }

  public NamedLockUnavailableException(String message, @Nullable Throwable cause, String lockName) {
    super(message, cause, lockName);
  }
}
