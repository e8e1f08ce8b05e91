package io.github.namedlock.internal.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Writes values into statements, and drivers' errors into messages. No statement may use the
 * literal '', which one of MariaDB's modes reads as NULL.
 */
final class Sql {
  static final int OUT_OF_RANGE = 1690;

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

  /**
   * An assignment that raises {@link #OUT_OF_RANGE} unless a condition is true, as the cotangent of
   * 0 does in every {@code sql_mode}. That cancels the other assignments of its {@code SET}, which
   * can so answer yes or no without the cost of a result set. {@code DO} cannot: MariaDB swallows
   * its errors.
   */
  static String failUnless(CharSequence condition) {
    return "@namedlock=COT((" + condition + ")IS TRUE)";
  }

  /** An assignment that releases the names, and fails unless the session had them all. */
  static <T> String releaseAll(List<T> locks, Function<T, String> name) {
    StringBuilder all = new StringBuilder(64 * locks.size());
    for (T lock : locks) {
      literal(all.append(all.isEmpty() ? "RELEASE_LOCK(" : " AND RELEASE_LOCK("), name.apply(lock))
          .append(')');
    }
    return failUnless(all);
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
