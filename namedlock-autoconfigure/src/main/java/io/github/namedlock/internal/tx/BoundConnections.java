package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.mysql.ConnectionSource;
import io.github.namedlock.internal.tx.hibernate.HibernateSession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.jdbc.datasource.SimpleConnectionHandle;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The connections that Spring has bound to the current thread, alone or inside a session. */
final class BoundConnections {
  private BoundConnections() {}

  /**
   * Everything that is bound: holders of connections, of JPA's and MyBatis's sessions, and more.
   */
  static Collection<Object> resources() {
    Map<Object, Object> bound = TransactionSynchronizationManager.getResourceMap();
    return bound.isEmpty() ? List.of() : List.copyOf(bound.values());
  }

  /** Whether a resource holds a connection of its own, not one on loan from a JPA transaction. */
  static boolean ownsConnection(@Nullable Object resource) {
    return resource instanceof ConnectionHolder holder
        && holder.getConnectionHandle() instanceof SimpleConnectionHandle;
  }

  static void commit(@Nullable Object resource) throws SQLException {
    if (resource instanceof ConnectionHolder holder && ownsConnection(holder)) {
      holder.getConnection().commit();
    }
  }

  /** If the rollback fails, the connection is destroyed. */
  static void rollBack(@Nullable Object resource) throws SQLException {
    Connection connection = connectionOf(resource);
    if (connection == null) {
      return;
    }
    try {
      if (!connection.isClosed() && !connection.getAutoCommit()) {
        connection.rollback();
      }
    } catch (SQLException | RuntimeException | Error e) {
      ConnectionSource.abort(connection);
      throw e;
    }
  }

  /**
   * For a transaction in doubt whose connection is not known. Rolling them all back instead would
   * let another open transaction commit without its first half.
   */
  static void destroyAll() {
    for (Object resource : resources()) {
      Connection connection = connectionOf(resource);
      if (connection != null) {
        ConnectionSource.abort(connection);
      }
    }
  }

  private static @Nullable Connection connectionOf(@Nullable Object resource) {
    if (resource instanceof ConnectionHolder holder) {
      return ownsConnection(holder) ? holder.getConnection() : null;
    }
    HibernateSession session = Jpa.hibernateSession(resource);
    return session != null && session.isConnected() ? session.connection() : null;
  }

  /**
   * Gives the connections back to their pools, as waiters would otherwise leave none for the lock's
   * holder. They are borrowed again on their next use. Call it only outside any transaction.
   */
  static void releaseIdle() {
    for (Object resource : resources()) {
      HibernateSession session = Jpa.hibernateSession(resource);
      if (session != null) {
        session.releaseIdleConnection();
      }
    }
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      // Under SUPPORTS or NOT_SUPPORTED, DataSourceUtils keeps a connection until it is suspended.
      for (TransactionSynchronization keeper :
          TransactionSynchronizationManager.getSynchronizations()) {
        if (keeper.getClass().getNestHost() == DataSourceUtils.class) {
          keeper.suspend();
          keeper.resume();
        }
      }
    }
  }
}
