package io.github.namedlock.internal.mysql;

import com.mysql.cj.conf.ConnectionUrl;
import com.mysql.cj.jdbc.ConnectionImpl;
import com.mysql.cj.jdbc.JdbcConnection;
import io.github.namedlock.internal.server.Lease;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;
import org.mariadb.jdbc.Configuration;
import org.mariadb.jdbc.Driver;
import org.mariadb.jdbc.export.HaMode;
import org.mariadb.jdbc.util.constants.ServerStatus;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.util.ClassUtils;

/**
 * What Connector/J and the MariaDB driver know and JDBC does not tell. Either may be missing, so
 * each has a nested class that is loaded only for its own connections.
 */
final class Drivers {
  private static final boolean CONNECTOR_J = isPresent("com.mysql.cj.jdbc.JdbcConnection");
  private static final boolean MARIADB = isPresent("org.mariadb.jdbc.Connection");

  /** One of the hosts that a URL lists. */
  @FunctionalInterface
  interface Host {
    /** Connects to this host alone. */
    Connection connect() throws SQLException;
  }

  private Drivers() {}

  static boolean isPresent(String className) {
    return ClassUtils.isPresent(className, Drivers.class.getClassLoader());
  }

  /** Driver properties for a connection that only ever serves locks. */
  static Properties properties(String url) {
    Properties properties = new Properties();
    if (url.contains(":mysql:") || url.contains(":mariadb:")) {
      // Without these, a server that accepts and then says nothing blocks an attempt for good.
      properties.setProperty("connectTimeout", Long.toString(Lease.CONNECT_TIMEOUT.toMillis()));
      properties.setProperty("socketTimeout", Long.toString(Lease.CONNECT_TIMEOUT.toMillis()));
      // With these, Connector/J reads an answer with fewer system calls.
      properties.setProperty("useReadAheadInput", "false");
      properties.setProperty("useUnbufferedInput", "false");
    }
    return properties;
  }

  /** The driver's own connection, or the nearest to it that pools and other wrappers give out. */
  static Connection physical(Connection connection) {
    try {
      Connection inner = DataSourceUtils.getTargetConnection(connection).unwrap(Connection.class);
      // Some pools, such as DBCP, go further only when they are asked for the driver's own type.
      if (CONNECTOR_J && inner.isWrapperFor(JdbcConnection.class)) {
        return ConnectorJ.unwrap(inner);
      }
      return MARIADB && inner.isWrapperFor(org.mariadb.jdbc.Connection.class)
          ? MariaDb.unwrap(inner)
          : inner;
    } catch (SQLException | RuntimeException doesNotUnwrap) {
      return connection;
    }
  }

  /** Whether the server's last answer on a physical connection said that a transaction is open. */
  static boolean isInTransaction(Connection physical) throws SQLException {
    if (CONNECTOR_J && physical instanceof JdbcConnection) {
      return ConnectorJ.isInTransaction(physical);
    }
    if (MARIADB && physical instanceof org.mariadb.jdbc.Connection) {
      return MariaDb.isInTransaction(physical);
    }
    throw new SQLException(
        "Only Connector/J and version 3 of the MariaDB driver tell whether a transaction has"
            + " touched a table, and "
            + physical.getClass().getName()
            + " unwraps to neither. Take the lock before the transaction starts, or use READ"
            + " COMMITTED");
  }

  /**
   * The hosts in a physical connection's URL, or none with another driver. Its credentials and
   * properties are read from the driver, because most pools hide theirs. Connector/J does not give
   * out a {@code replication} URL, so that one counts as a single host.
   */
  static List<Host> hosts(Connection physical) throws SQLException {
    if (CONNECTOR_J && physical instanceof JdbcConnection) {
      return ConnectorJ.hosts(physical, properties(physical.getMetaData().getURL()));
    }
    return MARIADB && physical instanceof org.mariadb.jdbc.Connection
        ? MariaDb.hosts(physical)
        : List.of();
  }

  private static final class ConnectorJ {
    static Connection unwrap(Connection connection) throws SQLException {
      return connection.unwrap(JdbcConnection.class);
    }

    static boolean isInTransaction(Connection physical) {
      return ((JdbcConnection) physical).getSession().getServerSession().inTransactionOnServer();
    }

    static List<Host> hosts(Connection physical, Properties properties) {
      JdbcConnection connection = (JdbcConnection) physical;
      properties.putAll(connection.getProperties());
      // A host that the URL lists without a port must not inherit this one's.
      properties.remove("port");
      return ConnectionUrl.getConnectionUrlInstance(connection.getURL(), properties)
          .getHostsList()
          .stream()
          .<Host>map(host -> () -> ConnectionImpl.getInstance(host))
          .toList();
    }
  }

  private static final class MariaDb {
    static Connection unwrap(Connection connection) throws SQLException {
      return connection.unwrap(org.mariadb.jdbc.Connection.class);
    }

    static boolean isInTransaction(Connection physical) {
      int status = ((org.mariadb.jdbc.Connection) physical).getContext().getServerStatus();
      return (status & ServerStatus.IN_TRANSACTION) != 0;
    }

    static List<Host> hosts(Connection physical) {
      Configuration all = ((org.mariadb.jdbc.Connection) physical).getContext().getConf();
      return all.addresses().stream()
          .map(host -> all.toBuilder().haMode(HaMode.NONE).addresses(host).build())
          .<Host>map(one -> () -> Driver.connect(one))
          .toList();
    }
  }
}
