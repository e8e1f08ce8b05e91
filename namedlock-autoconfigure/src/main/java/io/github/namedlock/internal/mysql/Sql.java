package io.github.namedlock.internal.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Writes values into statements, and drivers' errors into messages. No statement may use the
 * literal '', which one of MariaDB's modes reads as NULL.
 */
final class Sql {

  private static final Pattern SECRET =
      Pattern.compile(
          "(?i)(?<=password=|password[0-9]=|pwd=)[^&;,)\\s]+|(?<=//)[^/@\\s]+:[^/@\\s]*(?=@)");

  private Sql() {}

  /**
   * Appends text as a literal that means the same under every {@code sql_mode} and connection
   * character set. A parameter would not: a latin1 connection turns other characters into '?'.
   */
  static StringBuilder literal(StringBuilder sql, String text) {
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < 0x1f || c > '~' || c == '\'' || c == '\\') {
        return sql.append("_utf8mb4 X'")
            .append(HexFormat.of().formatHex(text.getBytes(UTF_8)))
            .append('\'');
      }
    }
    return sql.append('\'').append(text).append('\'');
  }

  static String literal(String text) {
    return literal(new StringBuilder(), text).toString();
  }

  /** Reads text that was selected as {@code HEX(…)}, which no connection's character set alters. */
  static String fromHex(String hex) {
    return new String(HexFormat.of().parseHex(hex), UTF_8);
  }

  /** A statement that the driver passes on as written. */
  static Statement statement(Connection connection) throws SQLException {
    Statement statement = connection.createStatement();
    statement.setEscapeProcessing(false);
    return statement;
  }

  static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = statement(connection)) {
      statement.execute(sql);
    }
  }

  /** The one value that a query gives. */
  static @Nullable String value(Statement statement, String sql) throws SQLException {
    try (ResultSet row = statement.executeQuery(sql)) {
      return row.next() ? row.getString(1) : null;
    }
  }

  static boolean isMysqlFamily(String productName) {
    return productName.equals("MySQL") || productName.equals("MariaDB");
  }

  /** A failure that quotes the error on one line. Drivers put URLs in theirs, passwords and all. */
  static SessionFailure failure(SessionFailure.Kind kind, String what, Throwable error) {
    boolean secret = false;
    Throwable root = error;
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      secret |= SECRET.matcher(cause.toString()).find();
      root = cause;
    }
    String message =
        SECRET.matcher(Objects.toString(root.getMessage(), root.toString())).replaceAll("***");
    return new SessionFailure(
        kind, what + ": " + Names.quote(message.replaceAll("\\s+", " ")), secret ? null : error);
  }
}
