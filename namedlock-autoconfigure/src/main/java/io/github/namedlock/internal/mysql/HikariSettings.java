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
  private final @Nullable String otherUrl;
  private final @Nullable String otherUsername;
  private final @Nullable String otherPassword;

  private HikariSettings(
      HikariDataSource pool,
      @Nullable String url,
      @Nullable String username,
      @Nullable String password) {
    this.pool = pool;
    otherUrl = url;
    otherUsername = username;
    otherPassword = password;
  }

  /**
   * Null unless the source is, or wraps, a Hikari pool. Each of the other arguments replaces the
   * pool's own setting, unless it is null.
   */
  static @Nullable DataSource unpooled(
      DataSource source, @Nullable String url, @Nullable String username, @Nullable String password)
      throws SQLException {
    return source.isWrapperFor(HikariDataSource.class)
        ? new HikariSettings(source.unwrap(HikariDataSource.class), url, username, password)
        : null;
  }

  @Override
  public Connection getConnection() throws SQLException {
    Credentials credentials = credentials();
    return getConnection(
        otherUsername != null ? otherUsername : credentials.getUsername(),
        otherPassword != null ? otherPassword : credentials.getPassword());
  }

  @Override
  public Connection getConnection(@Nullable String username, @Nullable String password)
      throws SQLException {
    DataSource driver = driver();
    Connection connection =
        username == null ? driver.getConnection() : driver.getConnection(username, password);
    try {
      if (otherUrl == null && pool.getCatalog() != null) {
        connection.setCatalog(pool.getCatalog());
      }
      if (otherUrl == null && pool.getConnectionInitSql() != null) {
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
    String url = otherUrl != null ? otherUrl : pool.getJdbcUrl();
    if (otherUrl == null && pool.getDataSource() != null) {
      return pool.getDataSource();
    }
    if (otherUrl == null && pool.getDataSourceClassName() != null) {
      DataSource driver =
          BeanUtils.instantiateClass(
              ClassUtils.resolveClassName(pool.getDataSourceClassName(), null), DataSource.class);
      PropertyElf.setTargetFromProperties(driver, pool.getDataSourceProperties());
      return driver;
    }
    Properties properties = Drivers.properties(url);
    properties.putAll(pool.getDataSourceProperties());
    return new DriverDataSource(
        url, otherUrl == null ? pool.getDriverClassName() : null, properties, null, null);
  }
}
