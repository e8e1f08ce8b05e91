package io.github.namedlock.internal.mysql;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.util.Credentials;
import com.zaxxer.hikari.util.DriverDataSource;
import com.zaxxer.hikari.util.PropertyElf;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.support.JdbcUtils;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Opens connections as a Hikari pool would, but beside it, so that locks never starve the pool,
 * wait behind it or trip its leak detection. Settings are read for each one, as credentials can
 * change.
 */
final class HikariSettings extends AbstractDataSource {
  private final HikariDataSource pool;
  private final ConnectionSource.Login overrides;

  private HikariSettings(HikariDataSource pool, ConnectionSource.Login overrides) {
    this.pool = pool;
    this.overrides = overrides;
  }

  /** Null unless the source is, or wraps, a Hikari pool. */
  static @Nullable DataSource unpooled(DataSource source, ConnectionSource.Login overrides)
      throws SQLException {
    return source.isWrapperFor(HikariDataSource.class)
        ? new HikariSettings(source.unwrap(HikariDataSource.class), overrides)
        : null;
  }

  @Override
  public Connection getConnection() throws SQLException {
    Credentials credentials = credentials();
    return getConnection(
        overrides.username() != null ? overrides.username() : credentials.getUsername(),
        overrides.password() != null ? overrides.password() : credentials.getPassword());
  }

  @Override
  public Connection getConnection(@Nullable String username, @Nullable String password)
      throws SQLException {
    DataSource driver = driver();
    Connection connection =
        username == null ? driver.getConnection() : driver.getConnection(username, password);
    try {
      if (overrides.url() == null && pool.getCatalog() != null) {
        connection.setCatalog(pool.getCatalog());
      }
      if (overrides.url() == null && pool.getConnectionInitSql() != null) {
        Sql.execute(connection, pool.getConnectionInitSql());
      }
      return connection;
    } catch (SQLException | RuntimeException e) {
      JdbcUtils.closeConnection(connection);
      throw e;
    }
  }

  private Credentials credentials() {
    // Hikari 7 has a provider, and the jar is compiled against Hikari 6.
    Object provider = call(pool, "getCredentialsProvider");
    return provider != null && call(provider, "getCredentials") instanceof Credentials provided
        ? provided
        : subclassCredentials();
  }

  /** A subclass supplies short-lived passwords by overriding one getter or the other. */
  private Credentials subclassCredentials() {
    Method getter = ClassUtils.getMethod(pool.getClass(), "getCredentials");
    return getter.getDeclaringClass() == HikariConfig.class
        ? Credentials.of(pool.getUsername(), pool.getPassword())
        : pool.getCredentials();
  }

  private static @Nullable Object call(Object target, String getter) {
    Method method = ReflectionUtils.findMethod(target.getClass(), getter);
    if (method == null) {
      return null;
    }
    ReflectionUtils.makeAccessible(method);
    return ReflectionUtils.invokeMethod(method, target);
  }

  private DataSource driver() {
    String url = overrides.url() != null ? overrides.url() : pool.getJdbcUrl();
    if (overrides.url() == null && pool.getDataSource() != null) {
      return pool.getDataSource();
    }
    if (overrides.url() == null && pool.getDataSourceClassName() != null) {
      DataSource driver =
          BeanUtils.instantiateClass(
              ClassUtils.resolveClassName(pool.getDataSourceClassName(), null), DataSource.class);
      PropertyElf.setTargetFromProperties(driver, pool.getDataSourceProperties());
      return driver;
    }
    Properties properties = ConnectionSource.driverProperties(url);
    properties.putAll(pool.getDataSourceProperties());
    return new DriverDataSource(
        url, overrides.url() == null ? pool.getDriverClassName() : null, properties, null, null);
  }
}
