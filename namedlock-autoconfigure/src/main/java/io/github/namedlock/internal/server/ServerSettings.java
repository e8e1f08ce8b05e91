package io.github.namedlock.internal.server;

import java.util.function.Supplier;

/**
 * How a node reaches its server.
 *
 * @param node gives the name by which other nodes know this one, and may block
 */
public record ServerSettings(
    LockConnection.Factory factory, Lease lease, int maxConnections, Supplier<String> node) {

  /** The same settings, with work that a thread of the library's does before it opens a session. */
  public ServerSettings beforeEachConnect(Runnable work) {
    LockConnection.Factory prepared =
        () -> {
          work.run();
          return factory.open();
        };
    return new ServerSettings(prepared, lease, maxConnections, node);
  }
}
