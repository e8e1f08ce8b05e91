package io.github.namedlock.internal.mysql;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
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
  static final String QUERY =
      "SHOW VARIABLES WHERE Variable_name IN ('version', 'read_only', 'innodb_read_only',"
          + " 'wsrep_on', 'group_replication_group_name', 'group_replication_single_primary_mode',"
          + " 'wait_timeout', 'max_execution_time', 'max_statement_time')";

  private static final Pattern VERSION = Pattern.compile("(\\d+)\\.(\\d+)\\.(\\d+)");
  private static final String SINGLE_WRITER =
      ", whose members each grant the same name. If every client is routed to one member, set"
          + " namedlock.single-writer=true";

  static ServerFacts read(Statement statement) throws SQLException {
    Map<String, String> variables = new HashMap<>();
    try (ResultSet rows = statement.executeQuery(QUERY)) {
      while (rows.next()) {
        variables.put(rows.getString(1), Objects.toString(rows.getString(2), ""));
      }
    }
    return new ServerFacts(variables);
  }

  String version() {
    return variables.getOrDefault("version", "");
  }

  /** Why this server is refused, if it is. */
  @Nullable String objection(boolean singleWriter) {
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
    if (isOn("read_only") || isOn("innodb_read_only")) {
      return "the server is read-only, so it may be a replica, whose locks exclude nobody on the"
          + " primary. Connect to the primary";
    }
    if (!singleWriter && isOn("wsrep_on")) {
      return "the server is in a Galera cluster" + SINGLE_WRITER;
    }
    if (!singleWriter
        && !variables.getOrDefault("group_replication_group_name", "").isEmpty()
        && !isOn("group_replication_single_primary_mode")) {
      return "the server is in a multi-primary Group Replication cluster" + SINGLE_WRITER;
    }
    return null;
  }

  private boolean isOn(String variable) {
    return !variables.getOrDefault(variable, "OFF").equals("OFF");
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
