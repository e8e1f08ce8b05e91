package io.github.namedlock.internal.mysql;

import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.function.Function;

/**
 * Asks the server a question of yes or no without the cost of a result set. The question is the
 * first assignment of a {@code SET}, and for "no" it takes the cotangent of 0, which is an error in
 * every {@code sql_mode}. {@code DO} would not serve, because MariaDB swallows its errors.
 */
final class CheckedSet {

  private static final int OUT_OF_RANGE = 1690;

  private CheckedSet() {}

  /**
   * Says whether a condition is true.
   *
   * @param assignments each after a comma. They take effect only if it is true
   */
  static boolean passes(Statement statement, CharSequence condition, String assignments)
      throws SQLException {
    try {
      statement.execute("SET @namedlock=COT((" + condition + ")IS TRUE)" + assignments);
      return true;
    } catch (SQLException e) {
      if (e.getErrorCode() == OUT_OF_RANGE) {
        return false;
      }
      throw e;
    }
  }

  /** A condition that releases the names in order, up to one that the session does not have. */
  static <T> CharSequence allReleased(List<T> locks, Function<T, String> name) {
    StringBuilder all = new StringBuilder(64 * locks.size());
    for (T lock : locks) {
      all.append(all.isEmpty() ? "RELEASE_LOCK(" : " AND RELEASE_LOCK(");
      Sql.literal(all, name.apply(lock)).append(')');
    }
    return all;
  }
}
