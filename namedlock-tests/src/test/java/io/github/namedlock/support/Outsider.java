package io.github.namedlock.support;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.testkit.Server;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** A plain connection that knows nothing of the library: what a script or a DBA would see. */
public final class Outsider implements AutoCloseable {
  public final JdbcTemplate sql;
  private final SingleConnectionDataSource connection;
  private final String database;

  public Outsider(Server server, String database) {
    this.database = database;
    connection =
        new SingleConnectionDataSource(server.url(), server.user(), server.password(), true);
    sql = new JdbcTemplate(connection);
  }

  public long id() {
    return sql.queryForObject("SELECT CONNECTION_ID()", Long.class);
  }

  public Integer getLock(String name, int seconds) {
    return sql.queryForObject(
        "SELECT GET_LOCK(?, ?)", Integer.class, database + ":" + name, seconds);
  }

  public void take(String name) {
    assertThat(getLock(name, 10)).isOne();
  }

  public void release(String name) {
    assertThat(sql.queryForObject("SELECT RELEASE_LOCK(?)", Integer.class, database + ":" + name))
        .isOne();
  }

  public boolean isFree(String name) {
    return sql.queryForObject("SELECT IS_FREE_LOCK(?)", Boolean.class, database + ":" + name);
  }

  /** The session that is committing under a lock whose name is in lower case. */
  public Long guardHolder(String name) {
    return sql.queryForObject(
        "SELECT IS_USED_LOCK(?)",
        Long.class,
        new Spelling("", "", "").of(database + ":" + name, false).guard());
  }

  public boolean isGuardFree(String name) {
    return guardHolder(name) == null;
  }

  public Long holder(String name) {
    return sql.queryForObject("SELECT IS_USED_LOCK(?)", Long.class, database + ":" + name);
  }

  /** The other session that has a lock in this way, or null. */
  public Long holder(String name, Kind kind) {
    return switch (kind) {
      case PERMIT -> slotHolders(name, 'p', 2).stream().findAny().orElse(null);
      case READ -> slotHolders(name, 'r', 64).stream().findAny().orElse(null);
      default -> holder(name);
    };
  }

  /** The name of a permit's ('p') or a reading node's ('r') slot, for a lock in lower case. */
  private String slot(String name, char kind) {
    return "CONCAT(CHAR(31 USING ascii), '%s', LEFT(SHA2('%s:%s', 256), 16), ':', %%d)"
        .formatted(kind, database, name);
  }

  public void takeSlot(String name, char kind, int number) {
    assertThat(
            sql.queryForObject(
                "SELECT GET_LOCK(" + slot(name, kind).formatted(number) + ", 10)", Integer.class))
        .isOne();
  }

  public void releaseSlot(String name, char kind, int number) {
    assertThat(
            sql.queryForObject(
                "SELECT RELEASE_LOCK(" + slot(name, kind).formatted(number) + ")", Integer.class))
        .isOne();
  }

  /** The other sessions that have one of the first slots, once for each. */
  public List<Long> slotHolders(String name, char kind, int slots) {
    String holders =
        IntStream.range(0, slots)
            .mapToObj(
                i -> "NULLIF(IS_USED_LOCK(" + slot(name, kind).formatted(i) + "), CONNECTION_ID())")
            .collect(Collectors.joining(",", "SELECT CONCAT_WS(' ',", ")"));
    return Stream.of(sql.queryForObject(holders, String.class).split(" "))
        .filter(id -> !id.isEmpty())
        .map(Long::valueOf)
        .toList();
  }

  /** Kills the session that has a lock, and waits until the lock has gone with it. */
  public void killHolder(String name, Kind kind) {
    Long id = holder(name, kind);
    sql.execute("KILL " + id);
    eventually(() -> assertThat(holder(name, kind)).isNotEqualTo(id));
  }

  public void killHolder(String name) {
    killHolder(name, Kind.EXCLUSIVE);
  }

  /** The sessions on the test's database. This one is not among them. */
  public List<Long> sessions() {
    return sql.queryForList(
        "SELECT ID FROM information_schema.PROCESSLIST WHERE DB = ?", Long.class, database);
  }

  /** The sessions that are waiting on the server for a lock. */
  public List<Long> waiting() {
    return sql.queryForList(
        "SELECT ID FROM information_schema.PROCESSLIST WHERE DB = ? AND STATE = 'User lock' AND"
            + " INFO LIKE '%read_only%'",
        Long.class, database);
  }

  public void awaitWaiter() {
    eventually(() -> assertThat(waiting()).isNotEmpty());
  }

  public void createCounter() {
    sql.execute("CREATE TABLE " + database + ".counter (id INT PRIMARY KEY, total INT NOT NULL)");
    sql.execute("INSERT INTO " + database + ".counter VALUES (1, 0), (2, 0), (3, 0)");
  }

  public int total() {
    return sql.queryForObject(
        "SELECT total FROM " + database + ".counter WHERE id = 1", Integer.class);
  }

  @Override
  public void close() {
    connection.destroy();
  }
}
