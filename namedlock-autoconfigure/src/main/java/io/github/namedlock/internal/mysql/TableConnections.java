package io.github.namedlock.internal.mysql;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.SessionFailure;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The few connections on which a node uses its tables, in auto-commit. They hold no lock of a
 * user's, because a write can wait for a row or for the disk. Each lasts no longer than the lock
 * session that it was opened beside, so after a failover both are on the same server.
 *
 * <p>A caller sends its own statements unless it is a virtual thread. Connections are opened on a
 * worker, which no interrupt reaches and no transaction is bound to.
 */
final class TableConnections {
  private static final BackgroundLog log = new BackgroundLog(TableConnections.class);
  private static final int MOST = 4;
  private static final long IDLE_SECONDS = 60;

  /** Below the shortest network timeout, so that a wait ends in the server's own error. */
  private static final int LOCK_WAIT_SECONDS = 3;

  private static final long QUIET_NANOS = SECONDS.toNanos(60);

  /**
   * It must be safe to do twice, as it is done again after an error, which may be a broken
   * connection.
   */
  interface Work<T extends @Nullable Object> {
    T run(Statement statement) throws SQLException;
  }

  private record Idle(MysqlConnection connection, LeasedSession lockSession, long since) {
    boolean isStale(long now) {
      return !lockSession.isValid() || now - since > SECONDS.toNanos(IDLE_SECONDS);
    }
  }

  private final MysqlConnector connector;
  private final LockClient client;
  private final LibraryThreads threads;
  private final TableFormat format;
  private final Semaphore turns = new Semaphore(MOST, true);

  /** The one that was used last comes first, so that the others can run out. */
  private final Deque<Idle> idle = new ConcurrentLinkedDeque<>();

  private volatile long quietUntil = System.nanoTime();

  TableConnections(
      MysqlConnector connector, LockClient client, LibraryThreads threads, TableFormat format) {
    this.connector = connector;
    this.client = client;
    this.threads = threads;
    this.format = format;
    threads.onTick(this::closeStale);
  }

  /** Waits for the result, whatever interrupts, or throws a {@link SessionFailure}. */
  <T extends @Nullable Object> T run(Work<T> work) {
    return LibraryThreads.canUseSocket() ? runHere(work) : onWorker(() -> runHere(work));
  }

  private <T extends @Nullable Object> T runHere(Work<T> work) {
    try {
      return inTurn(work);
    } catch (RuntimeException | Error e) {
      SessionFailure failure = SessionFailure.of(e);
      if (failure != SessionFailure.SHUT_DOWN && System.nanoTime() - quietUntil >= 0) {
        quietUntil = System.nanoTime() + QUIET_NANOS;
        log.warn("Could not use the tables: " + failure.reason());
      }
      throw failure;
    }
  }

  private <T extends @Nullable Object> T onWorker(Supplier<T> work) {
    return Futures.join(CompletableFuture.supplyAsync(work, threads));
  }

  private <T extends @Nullable Object> T inTurn(Work<T> work) {
    awaitTurn();
    try {
      return runOnAny(work);
    } catch (SQLException e) {
      throw format.failure(e);
    } finally {
      turns.release();
    }
  }

  /** Keeps the interrupt flag. */
  private void awaitTurn() {
    Duration patience = client.lease().networkTimeout();
    long deadline = System.nanoTime() + patience.toNanos();
    boolean interrupted = false;
    try {
      while (true) {
        try {
          if (turns.tryAcquire(deadline - System.nanoTime(), NANOSECONDS)) {
            return;
          }
          throw new SessionFailure(
              SessionFailure.Kind.UNREACHABLE,
              "all connections to the tables have been busy for " + patience.toSeconds() + " s");
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private <T extends @Nullable Object> T runOnAny(Work<T> work) throws SQLException {
    Idle used = idle.poll();
    if (used != null && used.isStale(System.nanoTime())) {
      used.connection().close(true);
      used = null;
    }
    try {
      return used == null ? runOnNew(work) : runOn(used.connection(), used.lockSession(), work);
    } catch (SQLException e) {
      log.debug("A statement on the tables failed, and is sent again on a new connection", e);
      return runOnNew(work);
    }
  }

  private <T extends @Nullable Object> T runOnNew(Work<T> work) throws SQLException {
    LeasedSession lockSession = Futures.join(client.connect());
    return runOn(
        onWorker(connector::connect),
        lockSession,
        statement -> {
          statement.execute(
              "SET SESSION sql_safe_updates=0,wait_timeout="
                  + 2 * IDLE_SECONDS
                  + ",innodb_lock_wait_timeout="
                  + LOCK_WAIT_SECONDS
                  + ",lock_wait_timeout="
                  + LOCK_WAIT_SECONDS);
          format.check(statement);
          return work.run(statement);
        });
  }

  private <T extends @Nullable Object> T runOn(
      MysqlConnection connection, LeasedSession lockSession, Work<T> work) throws SQLException {
    boolean kept = false;
    try {
      T result = work.run(connection.statement());
      if (lockSession.isValid()) {
        idle.push(new Idle(connection, lockSession, System.nanoTime()));
        kept = true;
      }
      return result;
    } finally {
      if (!kept) {
        connection.close(true);
      }
    }
  }

  private void closeStale(long now) {
    Idle oldest = idle.peekLast();
    if (oldest != null && oldest.isStale(now) && idle.remove(oldest)) {
      threads.execute(() -> oldest.connection().close(true));
    }
  }

  void closeIdle() {
    for (Idle next; (next = idle.poll()) != null; ) {
      next.connection().close(true);
    }
  }
}
