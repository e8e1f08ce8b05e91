package io.github.namedlock.internal.mysql;

import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.SessionFailure.Kind;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Opens lock sessions on MySQL or MariaDB, and refuses a server whose locks are not exclusive. */
public final class MysqlConnector implements LockConnection.Factory {
  private static final BackgroundLog log = new BackgroundLog(MysqlConnector.class);

  private final ConnectionSource connections;
  private final Lease lease;
  private final @Nullable String prefix;
  private final boolean singleWriter;
  private final AtomicBoolean leaseReported = new AtomicBoolean();

  /** With a null {@code prefix}, names are prefixed with the connection's database. */
  public MysqlConnector(
      ConnectionSource connections, Lease lease, @Nullable String prefix, boolean singleWriter) {
    this.connections = connections;
    this.lease = lease;
    this.prefix = prefix;
    this.singleWriter = singleWriter;
  }

  @Override
  public LockConnection open() {
    ConnectionSource.Borrowed borrowed = null;
    try {
      borrowed = connections.borrow();
      return prepare(borrowed);
    } catch (SQLException | RuntimeException e) {
      if (borrowed != null) {
        borrowed.destroy(e instanceof SessionFailure);
      }
      throw e instanceof SessionFailure failure
          ? failure
          : Sql.failure(Kind.UNREACHABLE, "could not connect to the server", e);
    }
  }

  private LockConnection prepare(ConnectionSource.Borrowed borrowed) throws SQLException {
    Connection connection = borrowed.connection();
    DatabaseMetaData metaData = connection.getMetaData();
    if (!Sql.isMysqlFamily(metaData.getDatabaseProductName())) {
      borrowed.giveBackUntouched();
      throw new SessionFailure(
          Kind.REFUSED,
          "the database is "
              + metaData.getDatabaseProductName()
              + ", and named locks need MySQL or MariaDB. In tests, set namedlock.mode=in-process."
              + " Otherwise give the locks a server in namedlock.datasource.url");
    }
    connection.setNetworkTimeout(Runnable::run, (int) lease.networkTimeout().toMillis());
    connection.setAutoCommit(true);
    Statement statement = Sql.statement(connection);
    // The token comes first: if the session is swapped during the set-up, the next statement knows.
    String token = Names.newToken();
    String hello =
        Sql.value(
            statement,
            "SELECT CONCAT_WS(',', GET_LOCK("
                + Sql.literal(token)
                + ", 0), CONNECTION_ID(), DATABASE())");
    if (hello == null || !hello.startsWith("1,")) {
      throw new SQLException("GET_LOCK did not grant an unused name");
    }
    String[] fields = hello.split(",", 3);
    statement.execute("SET SESSION wait_timeout = " + lease.seconds());
    ServerFacts facts = ServerFacts.read(statement);
    String objection = facts.objection(singleWriter);
    if (objection != null) {
      throw new SessionFailure(Kind.REFUSED, objection);
    }
    if (prefix == null && fields.length < 3) {
      throw new SessionFailure(
          Kind.REFUSED,
          "the connection has no database, whose name is the default prefix of lock names. Add one"
              + " to the URL, or set namedlock.prefix");
    }
    for (String limit : facts.statementLimitsInForce()) {
      statement.execute("SET SESSION " + limit + " = 0");
    }
    if (!facts.hasWaitTimeout(lease.seconds()) && leaseReported.compareAndSet(false, true)) {
      log.warn(
          "SET wait_timeout had no effect, so a proxy is probably in between. A frozen or"
              + " unreachable node keeps its locks until the proxy drops it, not for"
              + " namedlock.lease. Give the locks a direct connection in namedlock.datasource.url");
    }
    return new MysqlConnection(
        borrowed,
        statement,
        new MysqlConnection.Identity(
            Long.parseLong(fields[1]),
            token,
            metaData.getURL(),
            facts.version(),
            prefix == null ? fields[2] + ":" : prefix,
            facts.hasWaitTimeout(lease.seconds())));
  }
}
