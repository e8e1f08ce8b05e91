package io.github.namedlock;

import org.jspecify.annotations.Nullable;

/**
 * A lock could not be taken or kept. This is not a {@code DataAccessException}: the server rolled
 * nothing back.
 */
public class NamedLockException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final @Nullable String lockName;

  public NamedLockException(String message) {
    this(message, null, null);
  }

  public NamedLockException(String message, @Nullable Throwable cause) {
    this(message, cause, null);
  }

  public NamedLockException(String message, @Nullable Throwable cause, @Nullable String lockName) {
    super(message, cause);
    this.lockName = lockName;
  }

  /**
   * The lock that this is about, as the server knows it, or as it was given if no server has
   * answered yet. Of a call's several locks, it is the one that failed, or else the first. Null for
   * an error at start-up.
   */
  public @Nullable String lockName() {
    return lockName;
  }
}
