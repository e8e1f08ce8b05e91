package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.tables.OptionalTables;
import io.github.namedlock.internal.tables.Tables;
import java.util.List;

/** Gives holders their fencing tokens. */
final class Tokens {
  private Tokens() {}

  /**
   * The token that these locks share, or else a new one for all of them. One that a lock was given
   * by itself may be below an earlier holder's of another.
   *
   * <p>The server confirms the locks after the token is drawn. So it was drawn before any later
   * holder had them, and is below theirs.
   *
   * @param assertHeld throws if the locks have been lost or given up
   */
  static long of(List<LocalHold> holds, OptionalTables tables, Runnable assertHeld) {
    assertHeld.run();
    long shared = holds.isEmpty() ? 0 : holds.get(0).token();
    if (shared != 0 && holds.stream().allMatch(hold -> hold.token() == shared)) {
      return shared;
    }
    long drawn = tables.use("token()", Tables::nextToken);
    LocalHold.sessions(holds).forEach(LeasedSession::confirm);
    assertHeld.run();
    holds.forEach(hold -> hold.raiseToken(drawn));
    return drawn;
  }
}
