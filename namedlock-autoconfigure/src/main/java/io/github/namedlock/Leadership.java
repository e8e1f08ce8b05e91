package io.github.namedlock;

/** This node's standing in an election that {@link NamedLocks#lead} has entered it for. */
public interface Leadership extends AutoCloseable {

  /** Whether this node leads now, as far as it knows. Asks nothing of the server. */
  boolean isLeader();

  /**
   * Withdraws for good. A running task is interrupted, and this waits for it to end, for up to
   * {@code spring.lifecycle.timeout-per-shutdown-phase}. No other node leads before it has ended.
   */
  @Override
  void close();

  /** What a leader does until it is interrupted. */
  @FunctionalInterface
  interface Task {
    void run() throws Exception;
  }
}
