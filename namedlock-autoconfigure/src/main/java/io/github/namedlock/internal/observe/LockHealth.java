package io.github.namedlock.internal.observe;

import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.SessionFailure;
import java.util.Map;

/** The state of the lock sessions, from what the heartbeat already knows. It sends nothing. */
public record LockHealth(String status, Map<String, Object> details) {

  public static LockHealth of(LockClient client) {
    SessionFailure failure = client.failure();
    if (failure != null) {
      return new LockHealth("DOWN", Map.of("reason", failure.reason()));
    }
    LeasedSession session = client.current();
    return new LockHealth(
        "UP",
        session == null
            ? Map.of("connections", client.connections())
            : Map.of(
                "server",
                session.connection().server(),
                "connectionId",
                session.id(),
                "connections",
                client.connections()));
  }
}
