package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.mysql.CommitGuard;
import io.github.namedlock.internal.server.Lease;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The commit guards that one transaction has. Only that transaction's thread uses it. */
final class TransactionGuards {
  private final Set<LocalHold> guarded = new HashSet<>();
  private @Nullable Runnable release;

  boolean covers(LocalHold hold) {
    return guarded.contains(hold);
  }

  /** Takes the locks' guards, and says whether the server confirmed that the locks are held. */
  boolean take(CommitGuard guard, List<LocalHold> holds, Lease lease, OpenGuards open)
      throws SQLException {
    if (holds.isEmpty()) {
      return true;
    }
    release = () -> open.release(guard);
    guarded.addAll(holds);
    open.add(guard, holds);
    return guard.take(holds.stream().map(LocalHold::serverLock).toList(), lease);
  }

  /** Does nothing if there are none, so every way in which a commit can end may call it. */
  void release() {
    Runnable pending = release;
    release = null;
    guarded.clear();
    if (pending != null) {
      pending.run();
    }
  }
}
