package io.github.namedlock.internal.mysql;

import static java.util.Objects.requireNonNull;

import com.alibaba.druid.pool.DruidDataSource;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.SessionFailure;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.jdbc.DataSourceBuilder;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.jdbc.support.JdbcUtils;

/**
 * Where lock connections come from. They are borrowed on the library's own threads, where {@link
 * DataSourceUtils} finds no transaction to bind them to, and are destroyed after use: a pool does
 * not reset a session, so the next borrower would inherit its locks and its {@code wait_timeout}.
 */
public final class ConnectionSource {
  private static final BackgroundLog log = new BackgroundLog(ConnectionSource.class);
  private static final boolean HIKARI = Drivers.isPresent("com.zaxxer.hikari.HikariDataSource");
  private static final boolean DRUID = Drivers.isPresent("com.alibaba.druid.pool.DruidDataSource");
  private static final boolean TOMCAT =
      Drivers.isPresent("org.apache.tomcat.jdbc.pool.PooledConnection");

  /** Connection settings, each of which may be missing. */
  public record Login(@Nullable String url, @Nullable String username, @Nullable String password) {
    boolean isEmpty() {
      return url == null && username == null && password == null;
    }

    @Override
    public String toString() {
      return "(not shown)";
    }
  }

  private final @Nullable DataSource source;
  private final Login overrides;
  private final Login application;
  private final String whyNoSource;

  /**
   * Opens nothing yet.
   *
   * @param application fills the gaps in the overrides, as pools other than Hikari hide their
   *     password
   * @param whyNoSource the error for the first lock, if there is neither source nor URL
   */
  public ConnectionSource(
      @Nullable DataSource source, Login overrides, Login application, String whyNoSource) {
    this.application = application;
    this.source = source;
    this.overrides = overrides;
    this.whyNoSource = whyNoSource;
  }

  Borrowed borrow() throws SQLException {
    DataSource target = source == null ? null : withoutProxies(source);
    if (target == null && overrides.url() == null) {
      throw new SessionFailure(SessionFailure.Kind.REFUSED, whyNoSource);
    }
    DataSource unpooled =
        HIKARI && target != null
            ? HikariSettings.unpooled(
                target, overrides.url(), overrides.username(), overrides.password())
            : null;
    if (unpooled == null && !overrides.isEmpty()) {
      unpooled = overridden();
    }
    if (unpooled == null && DRUID) {
      unpooled = Druid.unpooled(requireNonNull(target));
    }
    return new Borrowed(
        DataSourceUtils.doGetConnection(unpooled != null ? unpooled : requireNonNull(target)),
        unpooled == null);
  }

  /** A router is asked on this thread, which has no tenant and no read-only transaction. */
  private static DataSource withoutProxies(DataSource source) {
    if (source instanceof LazyConnectionDataSourceProxy
        || source instanceof TransactionAwareDataSourceProxy) {
      return withoutProxies(requireNonNull(((DelegatingDataSource) source).getTargetDataSource()));
    }
    if (source instanceof AbstractRoutingDataSource router) {
      try {
        router.isWrapperFor(Connection.class);
      } catch (SQLException | RuntimeException e) {
        throw Sql.failure(
            SessionFailure.Kind.REFUSED,
            "the routing DataSource has no target outside a request. Give it a default, or mark a"
                + " DataSource bean with @NamedLockDataSource",
            e);
      }
    }
    return source;
  }

  private DataSource overridden() {
    SimpleDriverDataSource driver =
        DataSourceBuilder.create()
            .type(SimpleDriverDataSource.class)
            .url(overrides.url() != null ? overrides.url() : application.url())
            .username(overrides.username() != null ? overrides.username() : application.username())
            .password(overrides.password() != null ? overrides.password() : application.password())
            .build();
    driver.setConnectionProperties(Drivers.properties(String.valueOf(driver.getUrl())));
    return driver;
  }

  /**
   * Closes a connection's socket, so that no pool can hand its session to anyone else.
   *
   * @param physical from when the connection was lent. A pool that has taken it back as abandoned
   *     keeps the session and its locks alive, and the lent connection no longer leads to it
   */
  static void abort(Connection connection, Connection physical) {
    for (Connection each : List.of(connection, physical)) {
      try {
        if (TOMCAT) {
          Tomcat.discard(each);
        }
        each.abort(Runnable::run);
      } catch (SQLException | RuntimeException e) {
        log.debug("Could not abort a connection", e);
      }
    }
  }

  /** The same for a connection that is still on loan. */
  public static void abort(Connection connection) {
    abort(connection, Drivers.physical(connection));
  }

  /** Opens connections beside a Druid pool, which may take a long-held one back as abandoned. */
  private static final class Druid {
    static @Nullable DataSource unpooled(DataSource source) throws SQLException {
      if (!source.isWrapperFor(DruidDataSource.class)) {
        return null;
      }
      DruidDataSource pool = source.unwrap(DruidDataSource.class);
      // Until it has started, the pool has no driver and its password may be encrypted.
      pool.init();
      return new DelegatingDataSource(pool) {
        @Override
        public Connection getConnection() throws SQLException {
          return pool.createPhysicalConnection().getPhysicalConnection();
        }
      };
    }
  }

  /** Tomcat's pool takes an aborted connection back, and lends it again without a check. */
  private static final class Tomcat {
    static void discard(Connection connection) throws SQLException {
      if (connection.isWrapperFor(org.apache.tomcat.jdbc.pool.PooledConnection.class)) {
        connection.unwrap(org.apache.tomcat.jdbc.pool.PooledConnection.class).setDiscarded(true);
      }
    }
  }

  /** A connection that is ours until it is destroyed. */
  static final class Borrowed {
    private final Connection connection;
    private final Connection physical;
    private final boolean pooled;
    private volatile boolean gone;

    Borrowed(Connection connection, boolean pooled) {
      this.connection = connection;
      this.pooled = pooled;
      physical = Drivers.physical(connection);
    }

    Connection connection() {
      return connection;
    }

    Connection physical() {
      return physical;
    }

    void giveBackUntouched() {
      gone = true;
      JdbcUtils.closeConnection(connection);
    }

    void destroy(boolean orderly) {
      if (!gone) {
        if (pooled || !orderly) {
          abort(connection, physical);
        }
        JdbcUtils.closeConnection(connection);
        gone = true;
      }
    }
  }
}
