package io.github.namedlock.internal.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.SessionFailure.Kind;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Sends a batch of lock functions as one statement: a {@code SELECT} of one value or, to release
 * held names, a {@code SET} that fails unless all succeed. A grant is always read from an answer,
 * never inferred from the lack of an error.
 *
 * <p>Parsing is the largest cost on the server, so each function and literal counts.
 */
final class MysqlConnection implements LockConnection {
  private static final Set<Integer> DEADLOCK_ERRORS = Set.of(3058, 1213);
  private static final String BROKEN_CONNECTION = "08";

  record Identity(
      long id, String token, String url, String version, String prefix, boolean honoursSet) {}

  private final ConnectionSource.Borrowed borrowed;
  private final Statement statement;
  private final Identity identity;
  private final String proof;
  private final String id;
  private @Nullable Names names;

  MysqlConnection(ConnectionSource.Borrowed borrowed, Statement statement, Identity identity) {
    this.borrowed = borrowed;
    this.statement = statement;
    this.identity = identity;
    // A ping would prove nothing: drivers and proxies replace a dead session without a word.
    proof =
        "SELECT CONCAT_WS(',',IS_USED_LOCK(" + Sql.literal(identity.token()) + "),CONNECTION_ID()";
    id = Long.toString(identity.id());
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
      names = new Names(identity.prefix(), cased, fromHex(lower));
    }
    return names;
  }

  @Override
  public void run(List<LockCommand> ops) {
    boolean needsAnswers = !identity.honoursSet();
    for (LockCommand op : ops) {
      needsAnswers |= !op.releasesHeld();
    }
    if (needsAnswers) {
      select(ops);
      return;
    }
    try {
      if (!CheckedSet.passes(statement, CheckedSet.allReleased(ops, LockCommand::name), "")) {
        throw new SessionFailure(Kind.STATEMENT, "the server did not confirm a release");
      }
    } catch (SQLException e) {
      throw failure(e);
    }
    for (LockCommand op : ops) {
      op.setAnswer(1);
    }
  }

  private void select(List<LockCommand> ops) {
    StringBuilder sql = new StringBuilder(proof.length() + 96 * ops.size()).append(proof);
    for (LockCommand op : ops) {
      append(sql.append(','), op);
    }
    // CONCAT_WS leaves a NULL out.
    String[] answers = query(sql.append(") r").toString()).split(",", -1);
    if (answers.length < 2 || !answers[0].equals(id) || !answers[1].equals(id)) {
      throw new SessionFailure(
          Kind.LOST, "the server session ended, and the connection now leads to another");
    }
    if (answers.length != ops.size() + 2) {
      throw new SessionFailure(
          Kind.STATEMENT,
          "a lock function returned NULL, as GET_LOCK does when its statement is killed");
    }
    for (int i = 0; i < ops.size(); i++) {
      read(ops.get(i), answers[i + 2]);
    }
  }

  private static void append(StringBuilder sql, LockCommand op) {
    switch (op.kind()) {
      case TAKE -> {
        // Only a free name is taken, or the session's re-entrancy could grant it to two threads.
        call(sql, "IFNULL(IS_USED_LOCK(", op, ")+1,");
        call(sql, "GET_LOCK(", op, ",0))");
      }
      case WAIT -> call(sql, "GET_LOCK(", op, "," + op.argument() + ")");
      case RELEASE -> {
        if (op.releasesHeld()) {
          call(sql, "RELEASE_LOCK(", op, ")");
        } else {
          call(sql, "IFNULL(RELEASE_LOCK(", op, "),0)");
        }
      }
      case PEEK -> call(sql, "IFNULL(IS_USED_LOCK(", op, "),0)");
      case IS_FREE -> call(sql, "IS_FREE_LOCK(", op, ")");
      case WRITABLE ->
          sql.append(
              "CONCAT(@@read_only) IN ('0','OFF') AND CONCAT(@@innodb_read_only) IN ('0','OFF')");
      case ADDRESS ->
          sql.append("IFNULL((SELECT HEX(HOST) FROM information_schema.PROCESSLIST WHERE ID=")
              .append(op.argument())
              .append("),'-')");
    }
  }

  private static void call(StringBuilder sql, String before, LockCommand op, String after) {
    Sql.literal(sql.append(before), op.name()).append(after);
  }

  private static void read(LockCommand op, String answer) {
    switch (op.kind()) {
      case TAKE, WAIT -> {
        long number = Long.parseLong(answer);
        op.setAnswer(number == 1 ? LockCommand.GRANTED : Math.max(0, number - 1));
      }
      case RELEASE, PEEK, IS_FREE, WRITABLE -> op.setAnswer(Long.parseLong(answer));
      case ADDRESS -> op.setText(answer.equals("-") ? "" : fromHex(answer));
    }
  }

  private static String fromHex(String hex) {
    return new String(HexFormat.of().parseHex(hex), UTF_8);
  }

  private String query(String sql) {
    try {
      return Objects.toString(Sql.value(statement, sql), "");
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  private static SessionFailure failure(SQLException e) {
    Kind kind = Kind.STATEMENT;
    if (DEADLOCK_ERRORS.contains(e.getErrorCode())) {
      kind = Kind.DEADLOCK;
    } else if (String.valueOf(e.getSQLState()).startsWith(BROKEN_CONNECTION)) {
      kind = Kind.LOST;
    }
    return Sql.failure(kind, "a statement on the lock session failed", e);
  }

  @Override
  public void close(boolean orderly) {
    borrowed.destroy(orderly);
  }
}
