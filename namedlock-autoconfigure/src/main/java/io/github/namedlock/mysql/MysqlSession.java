package io.github.namedlock.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.namedlock.session.Names;
import io.github.namedlock.session.Op;
import io.github.namedlock.session.Session;
import io.github.namedlock.session.SessionFailure;
import io.github.namedlock.session.SessionFailure.Kind;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Sends a batch of lock functions as one statement: a {@code SELECT} of one value or, to release
 * held names, a {@code SET} that overflows unless all succeed.
 */
final class MysqlSession implements Session {
  private static final Set<Integer> DEADLOCK_ERRORS = Set.of(3058, 1213);

  record Identity(
      long id, String token, String url, String version, String prefix, boolean honoursSet) {}

  private final LockConnections.Borrowed borrowed;
  private final Statement statement;
  private final Identity identity;
  private final String proof;
  private @Nullable Names names;

  MysqlSession(LockConnections.Borrowed borrowed, Statement statement, Identity identity) {
    this.borrowed = borrowed;
    this.statement = statement;
    this.identity = identity;
    // A ping would prove nothing: drivers and proxies replace a dead session without a word.
    proof =
        "SELECT CONCAT_WS(',',IS_USED_LOCK("
            + Sql.literal(identity.token())
            + ")<=>CONNECTION_ID()";
  }

  @Override
  public long id() {
    return identity.id();
  }

  @Override
  public String token() {
    return identity.token();
  }

  @Override
  public String url() {
    return identity.url();
  }

  @Override
  public String server() {
    return (isMariaDb() ? "" : "MySQL ") + identity.version();
  }

  private boolean isMariaDb() {
    return identity.version().contains("MariaDB");
  }

  /** MySQL folds case by a table older than Java's, so the first call asks it for that table. */
  @Override
  public Names names() {
    if (names == null) {
      String cased = isMariaDb() ? "" : Names.casedCharacters();
      String lower =
          cased.isEmpty()
              ? ""
              : query("SELECT HEX(LOWER(CONVERT(" + Sql.literal(cased) + " USING utf8)))");
      names =
          new Names(identity.prefix(), cased, new String(HexFormat.of().parseHex(lower), UTF_8));
    }
    return names;
  }

  @Override
  public void run(List<Op> ops) {
    if (!identity.honoursSet() || !ops.stream().allMatch(Op::releasesHeld)) {
      select(ops);
      return;
    }
    // Only "all went well" is wanted, and a result set would cost a tenth of the round trip.
    // DO would be the natural statement, but MariaDB swallows its errors.
    StringJoiner sql = new StringJoiner(" AND ", "SET @namedlock=~0+IF(", ",0,1)");
    ops.forEach(op -> sql.add("RELEASE_LOCK(" + Sql.literal(op.name()) + ")"));
    try {
      statement.execute(sql.toString());
    } catch (SQLException e) {
      throw failure(e);
    }
    ops.forEach(op -> op.setAnswer(1));
  }

  private void select(List<Op> ops) {
    StringBuilder sql = new StringBuilder(proof.length() + 96 * ops.size()).append(proof);
    for (Op op : ops) {
      append(sql.append(','), op);
    }
    String[] answers = query(sql.append(") r").toString()).split(",", -1);
    if (!answers[0].equals("1")) {
      throw new SessionFailure(
          Kind.LOST, "the server session ended, and the connection now leads to another");
    }
    // CONCAT_WS leaves a NULL out, and only GET_LOCK can give one here.
    if (answers.length != ops.size() + 1) {
      throw new SessionFailure(
          Kind.STATEMENT, "GET_LOCK returned NULL, as it does when its statement is killed");
    }
    for (int i = 0; i < ops.size(); i++) {
      read(ops.get(i), answers[i + 1]);
    }
  }

  private static void append(StringBuilder sql, Op op) {
    String name = Sql.literal(op.name());
    switch (op.kind()) {
      // Only a free name is taken, or the session's own re-entrancy could grant it to two threads.
      case TAKE ->
          sql.append("IFNULL(IS_USED_LOCK(")
              .append(name)
              .append(")+1,GET_LOCK(")
              .append(name)
              .append(",0))");
      case WAIT ->
          sql.append("GET_LOCK(").append(name).append(',').append(op.argument()).append(')');
      case RELEASE -> sql.append("IFNULL(RELEASE_LOCK(").append(name).append("),0)");
      case PEEK -> sql.append("IFNULL(IS_USED_LOCK(").append(name).append("),0)");
      case WRITABLE ->
          sql.append(
              "CONCAT(@@read_only) IN ('0','OFF') AND CONCAT(@@innodb_read_only) IN ('0','OFF')");
      case ADDRESS ->
          sql.append("IFNULL((SELECT HEX(HOST) FROM information_schema.PROCESSLIST WHERE ID=")
              .append(op.argument())
              .append("),'')");
    }
  }

  private static void read(Op op, String answer) {
    switch (op.kind()) {
      case TAKE, WAIT -> {
        long number = Long.parseLong(answer);
        op.setAnswer(number == 1 ? Op.GRANTED : Math.max(0, number - 1));
      }
      case RELEASE, PEEK, WRITABLE -> op.setAnswer(Long.parseLong(answer));
      case ADDRESS -> op.setText(new String(HexFormat.of().parseHex(answer), UTF_8));
    }
  }

  private String query(String sql) {
    try {
      return Objects.toString(Sql.value(statement, sql), "");
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  private static SessionFailure failure(SQLException e) {
    return Sql.failure(
        DEADLOCK_ERRORS.contains(e.getErrorCode()) ? Kind.DEADLOCK : Kind.STATEMENT,
        "a statement on the lock session failed",
        e);
  }

  @Override
  public void close(boolean orderly) {
    borrowed.destroy(orderly);
  }
}
