package io.github.namedlock.internal.mysql;

import static java.util.Objects.requireNonNull;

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
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Opens lock sessions on MySQL or MariaDB, and refuses a server whose locks are not exclusive. */
public final class MysqlConnector implements LockConnection.Factory {
  private static final BackgroundLog log = new BackgroundLog(MysqlConnector.class);
  private static final int NOT_SUPPORTED = 1235;
  private static final int UNKNOWN_ERROR = 1105;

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
    return connect();
  }

  MysqlConnection connect() {
    return open(connections::borrow, prefix, true);
  }

  private MysqlConnection open(
      Callable<ConnectionSource.Borrowed> source, @Nullable String prefix, boolean tryEachHost) {
    ConnectionSource.Borrowed borrowed = null;
    try {
      borrowed = source.call();
      return prepare(borrowed, prefix, tryEachHost);
    } catch (Exception e) {
      if (borrowed != null) {
        borrowed.destroy(e instanceof SessionFailure);
      }
      throw e instanceof SessionFailure failure
          ? failure
          : Sql.failure(Kind.UNREACHABLE, "could not connect to the server", e);
    }
  }

  /** A driver stops at the first host that answers, even if that one is read-only. */
  private MysqlConnection openWritable(List<Drivers.Host> hosts, @Nullable String prefix) {
    SessionFailure failure = null;
    for (Drivers.Host host : hosts) {
      try {
        return open(() -> new ConnectionSource.Borrowed(host.connect(), false), prefix, false);
      } catch (SessionFailure e) {
        // A host that is down may be the writable one, so trying again can help.
        if (failure == null || failure.kind() == Kind.REFUSED) {
          failure = e;
        }
      }
    }
    throw requireNonNull(failure);
  }

  private MysqlConnection prepare(
      ConnectionSource.Borrowed borrowed, @Nullable String givenPrefix, boolean tryEachHost)
      throws SQLException {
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
    String[] fields = takeToken(statement, token).split(",", 3);
    String prefix = givenPrefix == null && fields.length == 3 ? fields[2] + ":" : givenPrefix;
    statement.execute("SET SESSION wait_timeout = " + lease.seconds());
    ServerFacts facts = ServerFacts.read(statement, token);
    if (tryEachHost && facts.isReadOnly()) {
      List<Drivers.Host> hosts = Drivers.hosts(Drivers.physical(connection));
      if (hosts.size() > 1) {
        borrowed.destroy(true);
        // The prefix goes along, because a pool may have chosen the database after connecting.
        return openWritable(hosts, prefix);
      }
    }
    String objection = facts.objection(singleWriter);
    if (objection != null) {
      throw new SessionFailure(Kind.REFUSED, objection);
    }
    if (prefix == null) {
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
            facts.version(),
            prefix,
            facts.hasWaitTimeout(lease.seconds())));
  }

  /** Returns "1", the session's id and its database if it has one, with commas between them. */
  private static String takeToken(Statement statement, String token) throws SQLException {
    String answer;
    try {
      answer =
          Sql.value(
              statement,
              "SELECT CONCAT_WS(',', GET_LOCK("
                  + Sql.literal(token)
                  + ", 0), CONNECTION_ID(), DATABASE())");
    } catch (SQLException e) {
      // Percona XtraDB Cluster's denial has the code that proxies give to passing troubles too.
      if (e.getErrorCode() == NOT_SUPPORTED
          || (e.getErrorCode() == UNKNOWN_ERROR && e.toString().contains("GET_LOCK"))) {
        throw Sql.failure(
            Kind.REFUSED,
            "the server denies GET_LOCK, as a member of a Galera or Percona XtraDB cluster may."
                + " Give the locks another server in namedlock.datasource.url. This one said",
            e);
      }
      throw e;
    }
    if (answer == null || !answer.startsWith("1,")) {
      throw new SQLException("GET_LOCK did not grant an unused name");
    }
    return answer;
  }
}
