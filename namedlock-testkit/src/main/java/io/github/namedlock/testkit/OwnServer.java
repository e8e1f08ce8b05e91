package io.github.namedlock.testkit;

import java.sql.Connection;
import java.sql.SQLException;

/** A throwaway server, which a test may crash or reconfigure. */
public interface OwnServer extends Server {

  /** MySQL 8.4 where Docker answers and {@code NAMEDLOCK_MYSQLD} is not set, else a local one. */
  static OwnServer start() {
    return System.getenv("NAMEDLOCK_MYSQLD") == null && DockerServer.isPossible()
        ? new DockerServer()
        : LocalServer.start();
  }

  /** Ends it with SIGKILL. */
  void kill();

  /** Starts it on the same port and data as before, and waits until it answers. */
  void resume();

  default boolean answers() {
    try (Connection ignored = connect()) {
      return true;
    } catch (SQLException notYet) {
      return false;
    }
  }
}
