package io.github.namedlock.internal.mysql;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a server says about itself, and whether that lets it give exclusive locks. */
record ServerFacts(Map<String, String> variables) {
  /** Only TiDB has this variable. Its version would not do, as that text can be configured. */
  private static final String TIDB = "tidb_snapshot";

  /** A server has this variable only while its NDB engine is switched on. */
  private static final String NDB = "ndb_connectstring";

  private static final List<String> NAMES =
      List.of(
          "version",
          "read_only",
          "innodb_read_only",
          "wsrep_on",
          "group_replication_group_name",
          "group_replication_single_primary_mode",
          "wait_timeout",
          "max_execution_time",
          "max_statement_time",
          TIDB,
          NDB);

  private static final Pattern VERSION = Pattern.compile("(\\d+)\\.(\\d+)\\.(\\d+)");
  private static final String SINGLE_WRITER =
      ", whose members each grant the same name. If every client is routed to one member, set"
          + " namedlock.single-writer=true";

  /**
   * Reads them from the session that holds the token. A read/write splitter may send {@code SHOW}
   * to a replica, so that only tells which variables exist. A lock function goes to the writer.
   */
  static ServerFacts read(Statement statement, String token) throws SQLException {
    List<String> names = existingNames(statement);
    if (names.contains(TIDB)) {
      // It is refused whatever the values are, and some of its versions lack IS_USED_LOCK.
      return new ServerFacts(Map.of(TIDB, ""));
    }
    StringBuilder sql =
        new StringBuilder("SELECT IS_USED_LOCK(" + Sql.literal(token) + ")=CONNECTION_ID()");
    names.forEach(name -> sql.append(",@@").append(name));
    try (ResultSet row = statement.executeQuery(sql.toString())) {
      if (!row.next() || row.getInt(1) != 1) {
        throw new SQLException("a statement went to another session than the one before it");
      }
      Map<String, String> variables = new HashMap<>();
      for (int i = 0; i < names.size(); i++) {
        variables.put(names.get(i), Objects.toString(row.getString(i + 2), ""));
      }
      return new ServerFacts(variables);
    }
  }

  private static List<String> existingNames(Statement statement) throws SQLException {
    List<String> names = new ArrayList<>();
    try (ResultSet rows =
        statement.executeQuery(
            "SHOW VARIABLES WHERE Variable_name IN ('" + String.join("','", NAMES) + "')")) {
      while (rows.next()) {
        names.add(rows.getString(1));
      }
    }
    return names;
  }

  String version() {
    return variables.getOrDefault("version", "");
  }

  /** Why this server is refused, if it is. */
  @Nullable String objection(boolean singleWriter) {
    if (variables.containsKey(TIDB)) {
      return "the server is TiDB, whose locks lapse while they are held. Give the locks a MySQL or"
          + " MariaDB server in namedlock.datasource.url";
    }
    Matcher version = VERSION.matcher(version());
    if (version.find()) {
      int[] numbers =
          IntStream.rangeClosed(1, 3)
              .map(group -> Integer.parseInt(version.group(group)))
              .toArray();
      int[] oldest = version().contains("MariaDB") ? new int[] {10, 0, 2} : new int[] {5, 7, 5};
      if (Arrays.compare(numbers, oldest) < 0) {
        return "the server is version "
            + version()
            + ", where a second GET_LOCK frees the first. Use MySQL 5.7.5, MariaDB 10.0.2 or later";
      }
    }
    if (isReadOnly()) {
      return "the server is read-only, so it may be a replica, whose locks exclude nobody on the"
          + " primary. Connect to the primary";
    }
    if (!singleWriter && isOn("wsrep_on")) {
      return "the server is in a Galera cluster" + SINGLE_WRITER;
    }
    if (!singleWriter && variables.containsKey(NDB)) {
      return "the server is an SQL node of an NDB cluster" + SINGLE_WRITER;
    }
    if (!singleWriter
        && !variables.getOrDefault("group_replication_group_name", "").isEmpty()
        && !isOn("group_replication_single_primary_mode")) {
      return "the server is in a multi-primary Group Replication cluster" + SINGLE_WRITER;
    }
    return null;
  }

  boolean isReadOnly() {
    return isOn("read_only") || isOn("innodb_read_only");
  }

  /** A switch reads as a number, and a choice, such as MariaDB 12's read_only, as a word. */
  private boolean isOn(String variable) {
    String value = variables.getOrDefault(variable, "0");
    return !value.equals("0") && !value.equals("OFF");
  }

  /** The variables that would cut a wait short, among those this server has. */
  List<String> statementLimitsInForce() {
    return Stream.of("max_execution_time", "max_statement_time")
        .filter(limit -> Double.parseDouble(variables.getOrDefault(limit, "0")) != 0)
        .toList();
  }

  boolean hasWaitTimeout(long seconds) {
    return Long.toString(seconds).equals(variables.get("wait_timeout"));
  }
}
