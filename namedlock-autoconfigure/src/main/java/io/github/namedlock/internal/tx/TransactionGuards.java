package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.core.Hold;
import io.github.namedlock.internal.mysql.Guard;
import io.github.namedlock.internal.server.Lease;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The commit guards that one transaction has. Only that transaction's thread uses it. */
final class TransactionGuards {
  private final Set<Hold> guarded = new HashSet<>();
  private @Nullable Guard guard;

  boolean covers(Hold hold) {
    return guarded.contains(hold);
  }

  /** Takes the locks' guards, and says whether the server confirmed that the locks are held. */
  boolean take(Connection connection, List<Hold> holds, Lease lease) throws SQLException {
    Guard taken = new Guard(connection);
    guard = taken;
    guarded.addAll(holds);
    holds.forEach(hold -> hold.setGuardOpen(true));
    return taken.take(holds.stream().map(Hold::grant).toList(), lease);
  }

  /** Does nothing if there are none, so every way in which a commit can end may call it. */
  void release() {
    Guard taken = guard;
    guard = null;
    if (taken != null && taken.release()) {
      guarded.forEach(hold -> hold.setGuardOpen(false));
    }
    guarded.clear();
  }
}
