package io.github.namedlock.testkit;

import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.UUID;

/** A MySQL or MariaDB server to work against. */
public interface Server extends AutoCloseable {

  /**
   * The server at {@code NAMEDLOCK_URL}, for {@code NAMEDLOCK_USER} and {@code NAMEDLOCK_PASSWORD}.
   * Without one, an {@link OwnServer}.
   */
  static Server start() {
    Map<String, String> env = System.getenv();
    String url = env.get("NAMEDLOCK_URL");
    if (url != null) {
      return new Remote(
          url,
          env.getOrDefault("NAMEDLOCK_USER", "root"),
          env.getOrDefault("NAMEDLOCK_PASSWORD", ""));
    }
    return OwnServer.start();
  }

  /** A JDBC URL of the form {@code jdbc:mysql://host:port/[database][?options]}. */
  String url();

  String user();

  String password();

  @Override
  void close();

  default String host() {
    return URI.create(url().substring("jdbc:".length())).getHost();
  }

  default int port() {
    int port = URI.create(url().substring("jdbc:".length())).getPort();
    return port < 0 ? 3306 : port;
  }

  /** The URL of one database. */
  default String url(String database) {
    return url().replaceFirst("(//[^/?]+)[^?]*", "$1/" + database);
  }

  /** The URL of one database, reached through a relay that can read the statements. */
  default String url(String database, Relay relay) {
    return "jdbc:mysql://127.0.0.1:%d/%s?sslMode=DISABLED&allowPublicKeyRetrieval=true"
        .formatted(relay.port(), database);
  }

  default Connection connect() throws SQLException {
    return DriverManager.getConnection(url(), user(), password());
  }

  default void execute(String... statements) {
    try (Connection connection = connect();
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Creates an empty database with a name of its own, and returns that name. */
  default String createDatabase() {
    String name = "nl_" + UUID.randomUUID().toString().substring(0, 8);
    execute("CREATE DATABASE " + name);
    return name;
  }

  default String version() {
    try (Connection connection = connect();
        Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("SELECT VERSION()")) {
      row.next();
      return row.getString(1);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
