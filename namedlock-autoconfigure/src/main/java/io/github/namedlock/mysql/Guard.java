package io.github.namedlock.mysql;

import io.github.namedlock.session.Grant;
import io.github.namedlock.session.Lease;
import io.github.namedlock.session.Names;
import io.github.namedlock.session.Session;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.apache.commons.logging.LogFactory;

/**
 * The guard names that a transaction's own connection holds while it commits. A new holder does not
 * start until it has seen a lock's guard free, so a commit that passed the check ends before it.
 *
 * <p>Each step is one {@code SET} that also moves {@code wait_timeout}, so that a committer that
 * freezes lets go after the lease. {@code SET} returns nothing, so a failed check is turned into an
 * integer overflow, which is an error in every {@code sql_mode} and cancels the assignments.
 */
public final class Guard {
  private static final int OUT_OF_RANGE = 1690;
  private static final int LOCKS_PER_STATEMENT = 500;
  private static final String SAVED = "@namedlock_wait_timeout";

  private final Connection connection;
  private final List<List<Grant>> taken = new ArrayList<>();
  private boolean inDoubt;

  public Guard(Connection connection) {
    this.connection = connection;
  }

  /** Whether a connection's server fails a guard statement when it should. A proxy might not. */
  public static boolean worksOn(Connection connection) throws SQLException {
    return !passes(
        connection,
        "SET SESSION wait_timeout = @@SESSION.wait_timeout"
            + failIf("IS_FREE_LOCK(" + Sql.literal(Names.newToken()) + ")"));
  }

  /** Whether a connection is on the server where a session holds its token. */
  public static boolean sees(Connection connection, Session session) throws SQLException {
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
   * @param grants in the order of their names
   */
  public boolean take(List<Grant> grants, Lease lease) throws SQLException {
    for (int from = 0; from < grants.size(); from += LOCKS_PER_STATEMENT) {
      List<Grant> part = grants.subList(from, Math.min(grants.size(), from + LOCKS_PER_STATEMENT));
      StringJoiner steps = new StringJoiner(",");
      for (Grant grant : part) {
        steps.add(
            "GET_LOCK(" + Sql.literal(grant.name().guard()) + "," + (lease.seconds() + 1) + ")");
        steps.add(
            "IS_USED_LOCK("
                + Sql.literal(grant.name().onServer())
                + ")=IS_USED_LOCK("
                + Sql.literal(grant.channel().session().token())
                + ")");
      }
      // A refusal lets go at once: its wait_timeout is cancelled, so nothing else would.
      String refused =
          unlessAllOnes(
              steps.toString(),
              2 * part.size(),
              "1+0*LENGTH(CONCAT_WS(''," + releases(part) + "))");
      String save = from == 0 ? SAVED + " = @@SESSION.wait_timeout, " : "";
      try {
        if (!passes(
            connection,
            "SET " + save + "SESSION wait_timeout = " + lease.seconds() + failIf(refused))) {
          return false;
        }
      } catch (SQLException | RuntimeException e) {
        inDoubt = true;
        throw e;
      }
      taken.add(part);
    }
    return true;
  }

  /**
   * Releases the guards and restores {@code wait_timeout}, or else destroys the connection.
   *
   * @return whether the server confirmed it
   */
  public boolean release() {
    try {
      boolean released = !inDoubt;
      for (int i = 0; released && i < taken.size(); i++) {
        List<Grant> part = taken.get(i);
        String timeout = i == taken.size() - 1 ? SAVED : "@@SESSION.wait_timeout";
        released =
            passes(
                connection,
                "SET SESSION wait_timeout = "
                    + timeout
                    + failIf(unlessAllOnes(releases(part), part.size(), "1")));
      }
      if (released) {
        return true;
      }
    } catch (SQLException | RuntimeException e) {
      LogFactory.getLog(Guard.class).debug("Could not release a commit guard", e);
    }
    LockConnections.abort(connection);
    return false;
  }

  private static String releases(List<Grant> grants) {
    StringJoiner releases = new StringJoiner(",");
    for (Grant grant : grants) {
      releases.add("RELEASE_LOCK(" + Sql.literal(grant.name().guard()) + ")");
    }
    return releases.toString();
  }

  /**
   * 0 if the expressions, evaluated in order, all give 1. Not with {@code <=>}: after a NULL, MySQL
   * evaluates its operand again, and would take a guard twice.
   */
  private static String unlessAllOnes(String expressions, int count, String otherwise) {
    return "IF(CONCAT(" + expressions + ")='" + "1".repeat(count) + "',0," + otherwise + ")";
  }

  /** A term that adds 0, or overflows if the condition is 1. */
  private static String failIf(String condition) {
    return "+(~0+(" + condition + ")-~0)";
  }

  private static boolean passes(Connection connection, String sql) throws SQLException {
    try {
      Sql.execute(connection, sql);
      return true;
    } catch (SQLException e) {
      if (e.getErrorCode() == OUT_OF_RANGE) {
        return false;
      }
      throw e;
    }
  }
}
