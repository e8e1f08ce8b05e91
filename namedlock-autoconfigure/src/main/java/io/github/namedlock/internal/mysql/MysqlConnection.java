package io.github.namedlock.internal.mysql;

import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.SessionFailure.Kind;
import io.github.namedlock.internal.server.Spelling;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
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

  record Identity(long id, String token, String version, String prefix, boolean honoursSet) {}

  private final ConnectionSource.Borrowed borrowed;
  private final Statement statement;
  private final Identity identity;
  private final String proof;
  private final String id;
  private @Nullable Spelling spelling;

  /** Whether the last statement was answered, so that the next answer is the next one's. */
  private boolean inStep = true;

  MysqlConnection(ConnectionSource.Borrowed borrowed, Statement statement, Identity identity) {
    this.borrowed = borrowed;
    this.statement = statement;
    this.identity = identity;
    // A ping would prove nothing: drivers and proxies replace a dead session without a word.
    proof =
        "SELECT CONCAT_WS(',',IS_USED_LOCK(" + Sql.literal(identity.token()) + "),CONNECTION_ID()";
    id = Long.toString(identity.id());
  }

  /** For a connection that serves the tables, and so has no locks to lose. */
  Statement statement() {
    return statement;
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
  public boolean isInProcess() {
    return false;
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
  public Spelling spelling() {
    if (spelling == null) {
      String cased = isMariaDb() ? "" : Spelling.casedCharacters();
      String lower =
          cased.isEmpty()
              ? ""
              : query("SELECT HEX(LOWER(CONVERT(" + Sql.literal(cased) + " USING utf8)))");
      spelling = new Spelling(identity.prefix(), cased, Sql.fromHex(lower));
    }
    return spelling;
  }

  @Override
  public void run(List<LockCommand> commands) {
    if (!inStep) {
      proveInStep();
    }
    inStep = false;
    try {
      send(commands);
    } catch (SessionFailure failure) {
      inStep = failure.kind() != Kind.LOCAL;
      throw failure;
    }
    inStep = true;
  }

  /**
   * An {@link Error} can strike between a statement and its answer, which the driver would then
   * take for the next one's. So after one, a statement comes first whose answer is unique.
   */
  private void proveInStep() {
    String unique = Long.toString(System.nanoTime());
    try {
      if (unique.equals(Sql.value(statement, "SELECT CONCAT(" + unique + ")"))) {
        return;
      }
    } catch (SQLException e) {
      if (failure(e).kind() == Kind.LOST) {
        throw failure(e);
      }
    }
    throw new SessionFailure(Kind.LOCAL, "the driver has lost track of the server's answers");
  }

  private void send(List<LockCommand> commands) {
    try {
      if (identity.honoursSet() && onlyReleaseLocks(commands)) {
        release(commands);
        return;
      }
      if (commands.get(0).kind() == LockCommand.Kind.PROBE) {
        probe(commands.get(0));
      }
    } catch (SQLException e) {
      throw failure(e);
    }
    select(commands);
  }

  private static boolean onlyReleaseLocks(List<LockCommand> commands) {
    for (LockCommand command : commands) {
      if (!command.releasesUsersLock()) {
        return false;
      }
    }
    return true;
  }

  private void release(List<LockCommand> commands) throws SQLException {
    if (!CheckedSet.passes(statement, CheckedSet.allReleased(commands, LockCommand::name), "")) {
      throw new SessionFailure(Kind.STATEMENT, "the server did not confirm a release");
    }
    commands.forEach(command -> command.setAnswer(1));
  }

  /**
   * In a {@code DO}, MariaDB gives a deadlock as a warning, which no driver logs. It goes past any
   * wrapper, because Druid's wall filter refuses the statement.
   */
  private void probe(LockCommand command) throws SQLException {
    try (Statement bare = Sql.statement(borrowed.physical())) {
      bare.execute("DO GET_LOCK(" + Sql.literal(command.name()) + "," + command.argument() + ")");
      SQLWarning warning = bare.getWarnings();
      if (warning != null && DEADLOCK_ERRORS.contains(warning.getErrorCode())) {
        throw warning;
      }
    }
  }

  private void select(List<LockCommand> commands) {
    StringBuilder sql = new StringBuilder(proof.length() + 96 * commands.size()).append(proof);
    for (LockCommand command : commands) {
      append(sql.append(','), command);
    }
    // CONCAT_WS leaves a NULL out.
    String[] answers = query(sql.append(") r").toString()).split(",", -1);
    if (answers.length < 2 || !answers[0].equals(id) || !answers[1].equals(id)) {
      throw new SessionFailure(
          Kind.LOST, "the server session ended, and the connection now leads to another");
    }
    if (answers.length != commands.size() + 2) {
      throw new SessionFailure(
          Kind.STATEMENT,
          "a lock function returned NULL, as GET_LOCK does when its statement is killed");
    }
    for (int i = 0; i < commands.size(); i++) {
      read(commands.get(i), answers[i + 2]);
    }
  }

  private static void append(StringBuilder sql, LockCommand command) {
    switch (command.kind()) {
      case TAKE -> {
        // Only a free name is taken, or the session's re-entrancy could grant it to two threads.
        call(sql, "IFNULL(IS_USED_LOCK(", command, ")+1,");
        String held = command.ifHolding();
        String free = command.ifFree();
        if (held != null) {
          Sql.literal(sql.append("IF(IS_USED_LOCK("), held).append(")=CONNECTION_ID(),");
        } else if (free != null) {
          Sql.literal(sql.append("IF(IS_FREE_LOCK("), free).append("),");
        }
        call(sql, "GET_LOCK(", command, held == null && free == null ? ",0))" : ",0),0))");
      }
      case WAIT -> call(sql, "GET_LOCK(", command, "," + command.argument() + ")");
      case RELEASE, PROBE -> {
        if (command.releasesUsersLock()) {
          call(sql, "RELEASE_LOCK(", command, ")");
        } else {
          call(sql, "IFNULL(RELEASE_LOCK(", command, "),0)");
        }
      }
      case PEEK -> call(sql, "IFNULL(IS_USED_LOCK(", command, "),0)");
      case IS_FREE -> call(sql, "IS_FREE_LOCK(", command, ")");
      case WRITABLE -> sql.append("REPLACE(CONCAT(@@read_only,@@innodb_read_only),'OFF','0')='00'");
      case ADDRESS ->
          sql.append("IFNULL((SELECT HEX(HOST) FROM information_schema.PROCESSLIST WHERE ID=")
              .append(command.argument())
              .append("),'-')");
    }
  }

  private static void call(StringBuilder sql, String before, LockCommand command, String after) {
    Sql.literal(sql.append(before), command.name()).append(after);
  }

  private static void read(LockCommand command, String answer) {
    switch (command.kind()) {
      case TAKE, WAIT -> {
        long number = Long.parseLong(answer);
        command.setAnswer(number == 1 ? LockCommand.GRANTED : Math.max(0, number - 1));
      }
      case RELEASE, PROBE, PEEK, IS_FREE, WRITABLE -> command.setAnswer(Long.parseLong(answer));
      case ADDRESS -> command.setText(answer.equals("-") ? "" : Sql.fromHex(answer));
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
    Kind kind = Kind.STATEMENT;
    if (DEADLOCK_ERRORS.contains(e.getErrorCode())) {
      kind = Kind.DEADLOCK;
    } else if (String.valueOf(e.getSQLState()).startsWith(BROKEN_CONNECTION)) {
      kind = Kind.LOST;
    } else if (SessionFailure.isLocal(e)) {
      kind = Kind.LOCAL;
    }
    return Sql.failure(kind, "a statement on the lock session failed", e);
  }

  @Override
  public void close(boolean orderly) {
    borrowed.destroy(orderly);
  }
}
