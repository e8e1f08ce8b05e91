package io.github.namedlock.internal.mysql;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

/**
 * The variables that decide when a server drops a silent committer, as assignments for a {@code
 * SET}. Each assignment comes after a comma.
 */
public final class GuardTimeouts {
  private static final GuardTimeouts WAIT_ONLY = new GuardTimeouts(List.of("wait_timeout"));

  /**
   * Inside a transaction, MariaDB goes by one of these two, then {@code idle_transaction_timeout},
   * then {@code wait_timeout}: by the first that is not 0. So the third need not be touched.
   */
  private static final GuardTimeouts WAIT_AND_IDLE =
      new GuardTimeouts(
          List.of(
              "wait_timeout",
              "idle_write_transaction_timeout",
              "idle_readonly_transaction_timeout"));

  private final List<String> variables;
  private final String save;
  private final String restore;

  private GuardTimeouts(List<String> variables) {
    this.variables = variables;
    StringBuilder save = new StringBuilder();
    StringBuilder restore = new StringBuilder();
    for (String variable : variables) {
      String saved = "@namedlock_" + variable.replace("_transaction_timeout", "");
      save.append(',').append(saved).append("=@@").append(variable);
      restore.append(',').append(variable).append('=').append(saved);
    }
    this.save = save.toString();
    this.restore = restore.toString();
  }

  /** Those that a connection's server has. Their values do not matter, as they can change. */
  public static GuardTimeouts of(Connection connection) throws SQLException {
    try (Statement statement = Sql.statement(connection)) {
      return Sql.value(statement, "SHOW VARIABLES LIKE 'idle_write_transaction_timeout'") == null
          ? WAIT_ONLY
          : WAIT_AND_IDLE;
    }
  }

  String save() {
    return save;
  }

  String setTo(long seconds) {
    StringBuilder set = new StringBuilder();
    for (String variable : variables) {
      set.append(',').append(variable).append('=').append(seconds);
    }
    return set.toString();
  }

  String restore() {
    return restore;
  }
}
