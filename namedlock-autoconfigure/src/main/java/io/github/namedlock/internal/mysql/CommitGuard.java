package io.github.namedlock.internal.mysql;

import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.ServerLock;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.support.JdbcUtils;

/**
 * The guard names that a transaction's own connection holds while it commits. A new holder does not
 * start until it has seen a lock's guard free, so a commit that passed the check ends before it.
 *
 * <p>Each step is one {@link CheckedSet} that also moves the {@link GuardTimeouts}, so that a
 * committer that freezes lets go after the lease. A step that fails its check leaves them alone.
 */
public final class CommitGuard {
  private static final int LOCKS_PER_STATEMENT = 500;

  private final Connection connection;
  private final Connection physical;
  private final GuardTimeouts timeouts;
  private final List<List<ServerLock>> taken = new ArrayList<>();
  private @Nullable Statement statement;
  private boolean inDoubt;

  public CommitGuard(Connection connection, GuardTimeouts timeouts) {
    this.connection = connection;
    this.timeouts = timeouts;
    physical = Drivers.physical(connection);
  }

  /** Whether a statement like a guard's reaches the server. A proxy might answer it itself. */
  public static boolean worksOn(Connection connection) throws SQLException {
    try (Statement statement = Sql.statement(connection)) {
      String nonce = Names.newToken();
      return CheckedSet.passes(
              statement,
              "IS_FREE_LOCK(" + Sql.literal(nonce) + ")",
              ",@namedlock_probe=" + Sql.literal(nonce) + ",wait_timeout=@@wait_timeout")
          && nonce.equals(Sql.value(statement, "SELECT @namedlock_probe"));
    }
  }

  /** Whether a connection is on the server where a session holds its token. */
  public static boolean sees(Connection connection, LockConnection session) throws SQLException {
    if (!Sql.isMysqlFamily(connection.getMetaData().getDatabaseProductName())) {
      return false;
    }
    try (Statement statement = Sql.statement(connection)) {
      return Sql.value(statement, "SELECT IS_USED_LOCK(" + Sql.literal(session.token()) + ")")
          != null;
    }
  }

  /**
   * Takes the guards, then checks that each lock is still with the session that was granted it.
   * Whatever happens, call {@link #release} next.
   *
   * @param locks in the order of their names
   */
  public boolean take(List<ServerLock> locks, Lease lease) throws SQLException {
    for (int from = 0; from < locks.size(); from += LOCKS_PER_STATEMENT) {
      List<ServerLock> part =
          locks.subList(from, Math.min(locks.size(), from + LOCKS_PER_STATEMENT));
      String save = from == 0 ? timeouts.save() : "";
      inDoubt = true;
      boolean passed =
          CheckedSet.passes(
              statement(), takeAndCheck(part, lease), save + timeouts.setTo(lease.seconds()));
      if (passed) {
        taken.add(part);
      }
      inDoubt = false;
      if (!passed) {
        return false;
      }
    }
    return true;
  }

  /**
   * A refusal lets the guards go at once: its timeouts are not set, so nothing else would. The
   * steps are not compared with {@code <=>}: after a NULL, MySQL evaluates its operand again, and
   * would take a guard twice.
   */
  private static CharSequence takeAndCheck(List<ServerLock> locks, Lease lease) {
    StringBuilder sql = new StringBuilder(320 * locks.size()).append("IF(CONCAT(");
    for (ServerLock lock : locks) {
      Sql.literal(sql.append("GET_LOCK("), lock.name().guard())
          .append(',')
          .append(lease.seconds() + 1);
      Sql.literal(sql.append("),IS_USED_LOCK("), lock.name().onServer());
      Sql.literal(sql.append(")=IS_USED_LOCK("), lock.session().connection().token()).append("),");
    }
    sql.setLength(sql.length() - 1);
    sql.append(")='").append("11".repeat(locks.size())).append("',1,CONCAT_WS(','");
    for (ServerLock lock : locks) {
      Sql.literal(sql.append(",RELEASE_LOCK("), lock.name().guard()).append(')');
    }
    return sql.append(")='never')");
  }

  /**
   * Releases the guards and restores the timeouts, or else destroys the connection.
   *
   * @return whether the server confirmed it
   */
  public boolean release() {
    try {
      boolean released = !inDoubt;
      for (int i = 0; released && i < taken.size(); i++) {
        String restore = i == taken.size() - 1 ? timeouts.restore() : "";
        released =
            CheckedSet.passes(
                statement(),
                CheckedSet.allReleased(taken.get(i), lock -> lock.name().guard()),
                restore);
      }
      if (released) {
        JdbcUtils.closeStatement(statement);
        return true;
      }
    } catch (SQLException | RuntimeException e) {
      new BackgroundLog(CommitGuard.class).debug("Could not release a commit guard", e);
    }
    ConnectionSource.abort(connection, physical);
    return false;
  }

  /**
   * Ends the session that has the guards, wherever its pool has put it since. Any thread may call
   * it.
   *
   * @return whether it is closed
   */
  public boolean destroy() {
    ConnectionSource.abort(physical, physical);
    try {
      return physical.isClosed();
    } catch (SQLException closed) {
      return true;
    }
  }

  private Statement statement() throws SQLException {
    if (statement == null) {
      statement = Sql.statement(connection);
    }
    return statement;
  }
}
