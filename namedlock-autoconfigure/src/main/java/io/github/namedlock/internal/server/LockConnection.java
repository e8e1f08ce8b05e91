package io.github.namedlock.internal.server;

import java.util.List;

/** One server session. One thread at a time calls {@link #run}; any thread may close it. */
public interface LockConnection {

  /** The server's id for this session. */
  long id();

  /** A name that only this session ever holds, from its start to its end. */
  String token();

  /** Whether there is no database behind it. */
  boolean isInProcess();

  /** The server's product and version, for the log. */
  String server();

  /** How this server and database spell names. */
  Spelling spelling();

  /**
   * Evaluates the commands in order, in one statement that also proves the session is still the
   * same.
   *
   * @throws SessionFailure after which any number of the commands may have taken effect
   */
  void run(List<LockCommand> commands);

  /**
   * Ends the session, which frees its locks. May block.
   *
   * @param orderly whether the session is healthy and no statement is in flight
   */
  void close(boolean orderly);

  /** Opens sessions. Called on the library's own threads only. */
  @FunctionalInterface
  interface Factory {
    /**
     * Opens a session.
     *
     * @throws SessionFailure if the server is unreachable or cannot give exclusive locks
     */
    LockConnection open();
  }
}
