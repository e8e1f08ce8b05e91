package io.github.namedlock.internal.mysql;

import java.sql.Connection;
import java.sql.SQLException;

/** Finds out whether a transaction is tied to rows as they were earlier. */
public final class Snapshots {
  private Snapshots() {}

  public static boolean canBeAsked(Connection connection) throws SQLException {
    return Sql.isMysqlFamily(connection.getMetaData().getDatabaseProductName());
  }

  /** Whether the connection's transaction is REPEATABLE READ and has touched a table. */
  public static boolean hasSnapshot(Connection connection) throws SQLException {
    if (connection.getTransactionIsolation() != Connection.TRANSACTION_REPEATABLE_READ) {
      return false;
    }
    // Druid's wall filter refuses the statement, so it goes past any wrapper.
    Connection physical = Drivers.physical(connection);
    // The server flags an open transaction in each answer but an error, so this gets a fresh one.
    Sql.execute(physical, "DO 0");
    return Drivers.isInTransaction(physical);
  }
}
