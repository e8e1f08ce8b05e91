package io.github.namedlock.internal.mysql;

import io.github.namedlock.internal.server.Futures;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Draws tokens from the one counter row. Its updates follow each other and each waits for the disk,
 * so callers that come during one share the next. None is given a token that was drawn before it
 * asked. The monitor guards the fields.
 */
final class TokenCounter {
  private final TableConnections connections;
  private final Executor workers;
  private List<CompletableFuture<Long>> waiting = new ArrayList<>();
  private boolean drawing;

  TokenCounter(TableConnections connections, Executor workers) {
    this.connections = connections;
    this.workers = workers;
  }

  long next() {
    CompletableFuture<Long> token = new CompletableFuture<>();
    synchronized (this) {
      waiting.add(token);
    }
    // An Error can end a worker, so each caller that has waited for long starts another.
    do {
      if (!isDrawing()) {
        workers.execute(this::drawForAll);
      }
      Futures.await(token, Futures.LONGEST_SLEEP_NANOS);
    } while (!token.isDone());
    return Futures.join(token);
  }

  private synchronized boolean isDrawing() {
    return drawing;
  }

  private void drawForAll() {
    while (true) {
      List<CompletableFuture<Long>> callers = takeCallers();
      if (callers.isEmpty()) {
        return;
      }
      try {
        int count = callers.size();
        long last = connections.runHere(statement -> add(statement, count));
        for (int i = 0; i < count; i++) {
          callers.get(i).complete(last - count + 1 + i);
        }
      } catch (RuntimeException | Error failure) {
        callers.forEach(caller -> caller.completeExceptionally(failure));
      } finally {
        synchronized (this) {
          drawing = false;
        }
      }
    }
  }

  /** None while another worker is drawing, which will come back for them. */
  private synchronized List<CompletableFuture<Long>> takeCallers() {
    if (drawing || waiting.isEmpty()) {
      return List.of();
    }
    List<CompletableFuture<Long>> callers = waiting;
    waiting = new ArrayList<>();
    drawing = true;
    return callers;
  }

  /** Returns the counter's new value. */
  private static long add(Statement statement, int count) throws SQLException {
    statement.executeUpdate(
        "UPDATE namedlock_token SET last_token=LAST_INSERT_ID(last_token+" + count + ") WHERE id=1",
        Statement.RETURN_GENERATED_KEYS);
    try (ResultSet value = statement.getGeneratedKeys()) {
      if (!value.next()) {
        throw new SQLException("namedlock_token has lost its row");
      }
      return value.getLong(1);
    }
  }
}
