package io.github.namedlock;

/** How a lock is shared. One name is either {@code EXCLUSIVE} everywhere, or never. */
public enum LockMode {
  /** One holder at a time, or as many as the lock has permits. */
  EXCLUSIVE,

  /** Any number of readers together, and none beside a writer. */
  READ,

  /** One writer, with no reader beside it. */
  WRITE
}
