package io.github.namedlock.internal.tx;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.mysql.CommitGuard;
import io.github.namedlock.internal.mysql.GuardTimeouts;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.tx.hibernate.HibernateSession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Rolls back a transaction whose thread has lost a lock. On the lock's own server the check is made
 * under a {@link CommitGuard}, which leaves no gap. Elsewhere it is the plain check: a question to
 * the lock session just before the commit.
 */
public final class CommitFence {

  /** Where transactions go. A URL alone does not say, as one name can lead to several servers. */
  private record Route(@Nullable Object manager, @Nullable String url) {}

  /**
   * A route to the locks' server, with its guards' timeouts, or null if it cannot carry a guard.
   */
  private record OnLockServer(@Nullable GuardTimeouts timeouts) {}

  private final LockEngine engine;
  private final TransactionTracker tracker;
  private final OpenGuards openGuards;

  /**
   * The routes to the locks' server. They are kept for good: after a failover, a missing token must
   * mean lost.
   */
  private final Map<Route, OnLockServer> toSameServer = new ConcurrentHashMap<>();

  /** The routes that do not lead to a lock session's server. The next session may be elsewhere. */
  private final Map<LeasedSession, Set<Route>> toAnotherServer =
      Collections.synchronizedMap(new WeakHashMap<>());

  public CommitFence(LockEngine engine, TransactionTracker tracker) {
    this.engine = engine;
    this.tracker = tracker;
    openGuards = new OpenGuards(engine.threads());
  }

  /** Puts the check before the commit of the current transaction, which has no listener. */
  void checkAtCommit(OpenTransaction current) {
    TransactionSynchronizationManager.registerSynchronization(
        new TransactionSynchronization() {
          @Override
          public void beforeCommit(boolean readOnly) {
            if (!readOnly) {
              check(current);
            }
          }
        });
  }

  /** Throws unless the thread still has all its locks. */
  void check(OpenTransaction transaction) {
    List<LocalHold> holds = engine.held();
    if (holds.isEmpty()) {
      return;
    }
    refuseIfLost(holds);
    Connection connection = flushedConnection(transaction);
    // No next holder waits for the commit of a permit or a reader, so those have no guard.
    List<LocalHold> alone = new ArrayList<>(holds.size());
    List<LocalHold> shared = new ArrayList<>(0);
    holds.forEach(hold -> (hold.isShared() ? shared : alone).add(hold));
    JobCommit jobCommit = transaction.jobCommit;
    OnLockServer sameServer = null;
    try {
      CommitGuard guard = null;
      if (connection != null && !alone.isEmpty()) {
        sameServer = onLockServer(transaction, connection, alone.get(0).serverLock().session());
        GuardTimeouts timeouts = sameServer == null ? null : sameServer.timeouts();
        guard = timeouts == null ? null : new CommitGuard(connection, timeouts);
      } else if (connection != null && jobCommit != null) {
        sameServer = onLockServer(transaction, connection, holds.get(0).serverLock().session());
      }
      if (guard != null
          && !transaction.guards.take(
              guard, unguarded(alone), engine.client().lease(), openGuards)) {
        loseOneOf(LocalHold.sessions(alone));
      }
      confirm(guard == null ? holds : shared);
    } catch (SQLException e) {
      refuseIfLost(holds);
      throw new NamedLockUnavailableException(
          "Could not check lock "
              + holds.get(0).name()
              + " before the commit, so the transaction was rolled back.",
          e,
          holds.get(0).name().onServer());
    }
    if (jobCommit != null) {
      // Under the guard, a node that freezes keeps the run's row locked for no longer than a lease.
      jobCommit.beforeCommit(sameServer == null ? null : connection);
    }
    refuseIfLost(holds);
    transaction.fenced = true;
  }

  /** The plain check. It is all that a transaction which belongs to no thread can have. */
  void confirm(List<LocalHold> holds) {
    LocalHold.sessions(holds).forEach(LeasedSession::confirm);
    refuseIfLost(holds);
  }

  /** The transaction's connection if it can carry a guard, with all changes sent to it. */
  private static @Nullable Connection flushedConnection(OpenTransaction transaction) {
    if (transaction.resource instanceof ConnectionHolder holder) {
      return holder.getConnection();
    }
    HibernateSession session = Jpa.hibernateSession(transaction.resource);
    if (session == null) {
      return null;
    }
    try {
      // The guard must not be held while a flush waits for row locks.
      session.flushForCommit();
    } catch (RuntimeException e) {
      transaction.versionConflicts.explain(e);
      throw e;
    }
    session.beforeConnectionRelease(transaction.guards::release);
    return session.connection();
  }

  /** A callback can run a transaction in the middle of a commit, whose guards then serve both. */
  private List<LocalHold> unguarded(List<LocalHold> holds) {
    List<LocalHold> unguarded = new ArrayList<>(holds);
    for (OpenTransaction enclosing : tracker.open()) {
      unguarded.removeIf(enclosing.guards::covers);
    }
    return unguarded;
  }

  /** Null if the connection is on another server than the lock session. */
  private @Nullable OnLockServer onLockServer(
      OpenTransaction transaction, Connection connection, LeasedSession lockSession)
      throws SQLException {
    if (lockSession.connection().isInProcess()) {
      return null;
    }
    Route route = new Route(transaction.manager, connection.getMetaData().getURL());
    OnLockServer known = toSameServer.get(route);
    if (known == null) {
      Set<Route> elsewhere =
          toAnotherServer.computeIfAbsent(lockSession, unused -> ConcurrentHashMap.newKeySet());
      if (elsewhere.contains(route) || !CommitGuard.sees(connection, lockSession.connection())) {
        elsewhere.add(route);
        return null;
      }
      known = new OnLockServer(probe(connection));
      toSameServer.put(route, known);
    }
    return known;
  }

  private static @Nullable GuardTimeouts probe(Connection connection) throws SQLException {
    if (CommitGuard.worksOn(connection)) {
      return GuardTimeouts.of(connection);
    }
    new BackgroundLog(CommitFence.class)
        .warn(
            "Something between the application and the server swallows SET statements, so"
                + " commits are checked without a guard");
    return null;
  }

  /** The transaction's server did not confirm the locks, whatever their sessions believe. */
  private static void loseOneOf(List<LeasedSession> sessions) {
    if (sessions.stream().filter(LeasedSession::confirm).count() == sessions.size()) {
      sessions.forEach(
          lockSession ->
              lockSession.lose(
                  "the server that a transaction was on did not confirm it, as after a failover"));
    }
  }

  private void refuseIfLost(List<LocalHold> holds) {
    for (LocalHold hold : holds) {
      if (hold.isLost()) {
        engine.events().fire(hold.event(), NamedLockListener::commitRefused);
        throw hold.lostException(
            "The transaction was rolled back, and can be tried again under a new lock.");
      }
    }
  }
}
