package io.github.namedlock.internal.mysql;

import java.sql.Connection;
import java.sql.SQLException;
import org.springframework.jdbc.datasource.DataSourceUtils;

/** Finds out whether a transaction is tied to rows as they were earlier. */
public final class Snapshots {
  private static final int TRANSACTION_IN_PROGRESS = 1568;

  private Snapshots() {}

  public static boolean canBeAsked(Connection connection) throws SQLException {
    return Sql.isMysqlFamily(connection.getMetaData().getDatabaseProductName());
  }

  /** Whether the connection's transaction is REPEATABLE READ and has touched a table. */
  public static boolean hasSnapshot(Connection connection) throws SQLException {
    if (connection.getTransactionIsolation() != Connection.TRANSACTION_REPEATABLE_READ) {
      return false;
    }
    // Druid's wall filter refuses the statement, and other wrappers log its expected failure.
    Connection bare = DataSourceUtils.getTargetConnection(connection).unwrap(Connection.class);
    try {
      // Changes nothing, and is refused exactly when the transaction has begun on the server.
      Sql.execute(bare, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
      return false;
    } catch (SQLException e) {
      if (e.getErrorCode() == TRANSACTION_IN_PROGRESS) {
        return true;
      }
      throw e;
    }
  }
}
