package io.github.namedlock;

/** What a locked method does when its timeout ends while someone else has the lock. */
public enum OnBusy {
  /** Throws {@link NamedLockBusyException}. */
  THROW,

  /**
   * Returns without running: nothing, an empty {@code Optional}, or an empty asynchronous result.
   * An unreachable server or a deadlock still throws.
   */
  SKIP
}
