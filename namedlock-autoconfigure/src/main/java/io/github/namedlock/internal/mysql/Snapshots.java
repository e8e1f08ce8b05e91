package io.github.namedlock.internal.mysql;

import java.sql.Connection;
import java.sql.SQLException;

/** Finds out whether a transaction is tied to rows as they were earlier. */
public final class Snapshots {
  private static final int TRANSACTION_IN_PROGRESS = 1568;

  private Snapshots() {}

  /** Whether the connection is in a REPEATABLE READ transaction that has touched a table. */
  public static boolean hasSnapshot(Connection connection) throws SQLException {
    if (connection.getAutoCommit()
        || !Sql.isMysqlFamily(connection.getMetaData().getDatabaseProductName())
        || connection.getTransactionIsolation() != Connection.TRANSACTION_REPEATABLE_READ) {
      return false;
    }
    try {
      // Changes nothing, and is refused exactly when the transaction has begun on the server.
      Sql.execute(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
      return false;
    } catch (SQLException e) {
      if (e.getErrorCode() == TRANSACTION_IN_PROGRESS) {
        return true;
      }
      throw e;
    }
  }
}
