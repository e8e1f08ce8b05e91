package io.github.namedlock.internal.mysql;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.init.ScriptException;
import org.springframework.jdbc.datasource.init.ScriptUtils;

/** Makes sure that the tables are there, in this version's format, and that they may be written. */
final class TableFormat {
  private static final int VERSION = 1;
  private static final String SCRIPT = "io/github/namedlock/tables-v1.sql";
  private static final int NO_SUCH_TABLE = 1146;
  private static final Set<Integer> DENIED = Set.of(1044, 1142, 1143);

  /** Each needs one of the grants, and changes nothing. */
  private static final List<String> TRIALS =
      List.of(
          "INSERT INTO namedlock_run SELECT * FROM namedlock_run WHERE 0=1",
          "UPDATE namedlock_run SET attempt=attempt WHERE 0=1",
          "DELETE FROM namedlock_run WHERE 0=1",
          "INSERT INTO namedlock_pause SELECT * FROM namedlock_pause WHERE 0=1",
          "UPDATE namedlock_pause SET resumed=resumed WHERE 0=1",
          "INSERT INTO namedlock_schedule SELECT * FROM namedlock_schedule WHERE 0=1",
          "UPDATE namedlock_token SET last_token=last_token WHERE 0=1");

  private final boolean create;
  private volatile boolean tried;
  private volatile @Nullable String database;

  TableFormat(boolean create) {
    this.create = create;
  }

  /** The tables' database as an identifier. Known once a connection has been checked. */
  String database() {
    return "`" + requireNonNull(database).replace("`", "``") + "`";
  }

  /**
   * Called on each new connection, because a node of a later version may have changed the format.
   */
  void check(Statement statement) throws SQLException {
    String name = Sql.value(statement, "SELECT HEX(CONVERT(DATABASE() USING utf8mb4))");
    if (name == null) {
      throw refusal(
          "the lock connection has no database to keep the tables in. Add one to its URL");
    }
    database = Sql.fromHex(name);
    if (isComplete(statement)) {
      return;
    }
    if (create) {
      runScript(statement.getConnection());
    }
    if (!create || !isComplete(statement)) {
      throw missing(null);
    }
  }

  private boolean isComplete(Statement statement) throws SQLException {
    try {
      String version = Sql.value(statement, "SELECT version FROM namedlock_format WHERE id=1");
      if (version != null && Integer.parseInt(version) != VERSION) {
        throw refusal(
            "the tables in database "
                + quotedDatabase()
                + " have format version "
                + version
                + ", and this version of namedlock knows only "
                + VERSION
                + ". Upgrade namedlock on this node, or set namedlock.tables=none");
      }
      if (version == null || tried) {
        return version != null;
      }
      for (String trial : TRIALS) {
        statement.execute(trial);
      }
      tried = Sql.value(statement, "SELECT last_token FROM namedlock_token WHERE id=1") != null;
      return tried;
    } catch (SQLException e) {
      if (e.getErrorCode() == NO_SUCH_TABLE) {
        return false;
      }
      throw e;
    }
  }

  /**
   * Nodes may do this at the same moment, as each statement of the script leaves alone what is
   * there.
   */
  private static void runScript(Connection connection) throws SQLException {
    try {
      ScriptUtils.executeSqlScript(
          connection, new ClassPathResource(SCRIPT, TableFormat.class.getClassLoader()));
    } catch (ScriptException e) {
      if (e.getCause() instanceof SQLException cause) {
        throw cause;
      }
      throw e;
    }
  }

  /** Says what a statement's error means, and what to do if trying again cannot help. */
  SessionFailure failure(SQLException e) {
    if (e.getErrorCode() == NO_SUCH_TABLE) {
      tried = false;
      return missing(e);
    }
    if (DENIED.contains(e.getErrorCode())) {
      return Sql.failure(
          SessionFailure.Kind.REFUSED,
          "the database user may not use the namedlock_ tables in database "
              + quotedDatabase()
              + ". Grant it SELECT, INSERT, UPDATE and DELETE on them"
              + (create ? ", and CREATE unless they exist" : "")
              + ". The server said",
          e);
    }
    return Sql.failure(SessionFailure.Kind.STATEMENT, "a statement on the tables failed", e);
  }

  private SessionFailure missing(@Nullable SQLException cause) {
    return new SessionFailure(
        SessionFailure.Kind.REFUSED,
        "the namedlock_ tables in database "
            + quotedDatabase()
            + " are missing or incomplete. Run "
            + SCRIPT
            + " from the namedlock-autoconfigure jar"
            + (create ? "" : ", or set namedlock.tables=create"),
        cause);
  }

  private String quotedDatabase() {
    return Names.quote(String.valueOf(database));
  }

  private static SessionFailure refusal(String reason) {
    return new SessionFailure(SessionFailure.Kind.REFUSED, reason);
  }
}
