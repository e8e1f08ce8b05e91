package io.github.namedlock;

import org.jspecify.annotations.Nullable;

/**
 * A lock could not be taken or kept. This is not a {@code DataAccessException}: the server rolled
 * nothing back.
 */
public class NamedLockException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public NamedLockException(String message) {
    super(message);
  }

  public NamedLockException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
