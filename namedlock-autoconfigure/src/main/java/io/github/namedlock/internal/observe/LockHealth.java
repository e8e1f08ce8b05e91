package io.github.namedlock.internal.observe;

import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.SessionFailure;
import java.util.Map;

/** The state of the lock session, from what the heartbeat already knows. It sends nothing. */
public record LockHealth(String status, Map<String, Object> details) {

  public static LockHealth of(LockClient sessions) {
    LeasedSession channel = sessions.current();
    if (channel != null) {
      return new LockHealth(
          "UP",
          Map.of(
              "server",
              channel.connection().server(),
              "connectionId",
              channel.id(),
              "connections",
              sessions.connections()));
    }
    SessionFailure failure = sessions.failure();
    return failure == null
        ? new LockHealth("UP", Map.of("connections", 0))
        : new LockHealth("DOWN", Map.of("reason", failure.reason()));
  }
}
