package io.github.namedlock.transaction;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.engine.Hold;
import io.github.namedlock.engine.LockEngine;
import io.github.namedlock.mysql.Guard;
import io.github.namedlock.session.Channel;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Rolls back a transaction whose thread has lost a lock. On the lock's own server the check is made
 * under a {@link Guard}, which leaves no gap. Elsewhere it is a question to the lock session just
 * before the commit.
 */
public final class CommitFence {

  /**
   * A transaction's connection.
   *
   * @param beforeRelease registers what must run before the connection goes back to its pool
   */
  record Target(Connection connection, Consumer<Runnable> beforeRelease) {}

  private final LockEngine engine;
  private final Map<String, Boolean> guardedByUrl = new ConcurrentHashMap<>();

  // An after-commit callback may start a transaction, so the previous guard must be within reach.
  private final ThreadLocal<Commit> current = new ThreadLocal<>();

  public CommitFence(LockEngine engine) {
    this.engine = engine;
  }

  /** The listener for one transaction manager. The fence is looked up only when it commits. */
  public static TransactionExecutionListener listener(
      PlatformTransactionManager manager, Supplier<@Nullable CommitFence> fence) {
    return new TransactionExecutionListener() {
      @Override
      public void beforeCommit(TransactionExecution transaction) {
        CommitFence active = fence.get();
        if (active != null && !transaction.isReadOnly() && !transaction.isNested()) {
          active.check(manager);
        }
      }

      @Override
      public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
        finish(failure == null);
      }

      @Override
      public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
        finish(false);
      }

      private void finish(boolean committed) {
        CommitFence active = fence.get();
        Commit commit = active == null ? null : active.current.get();
        if (commit != null) {
          commit.finish(committed);
        }
      }
    };
  }

  private void check(PlatformTransactionManager manager) {
    List<Hold> holds = engine.held();
    if (holds.isEmpty()) {
      return;
    }
    Commit previous = current.get();
    if (previous != null) {
      previous.finish(true);
    }
    refuseIfLost(holds);
    Target target = target(manager);
    List<Channel> channels = holds.stream().map(hold -> hold.grant().channel()).distinct().toList();
    Commit commit = new Commit(holds);
    current.set(commit);
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      TransactionSynchronizationManager.registerSynchronization(commit);
    }
    try {
      if (target != null && isGuarded(target.connection(), channels.get(0))) {
        if (!commit.takeGuard(target)) {
          loseOneOf(channels);
        }
      } else {
        channels.forEach(Channel::confirm);
      }
    } catch (SQLException e) {
      refuseIfLost(holds);
      throw new NamedLockUnavailableException(
          "Could not check lock "
              + holds.get(0).grant().name()
              + " before the commit, so the transaction was rolled back.",
          e);
    }
    refuseIfLost(holds);
  }

  private static @Nullable Target target(PlatformTransactionManager manager) {
    Object resource =
        manager instanceof ResourceTransactionManager local
            ? TransactionSynchronizationManager.getResource(local.getResourceFactory())
            : null;
    if (resource instanceof ConnectionHolder holder) {
      return new Target(holder.getConnection(), release -> {});
    }
    return resource != null && StaleReads.JPA ? Jpa.flushedTarget(resource) : null;
  }

  /** Settled once per URL, never per commit: after a failover, a missing token must mean lost. */
  private boolean isGuarded(Connection connection, Channel channel) throws SQLException {
    if (channel.session().url().isEmpty()) {
      return false;
    }
    String url = Objects.toString(connection.getMetaData().getURL());
    Boolean guarded = guardedByUrl.get(url);
    if (guarded == null) {
      boolean sameServer =
          url.equals(channel.session().url()) || Guard.sees(connection, channel.session());
      guarded = sameServer && Guard.worksOn(connection);
      if (sameServer && !guarded) {
        LogFactory.getLog(CommitFence.class)
            .warn(
                "Something between the application and the server swallows SET statements, so"
                    + " commits are checked without a guard");
      }
      // A token that is missing because the session is gone says nothing about the server.
      if (sameServer || channel.confirm()) {
        guardedByUrl.put(url, guarded);
      }
    }
    return guarded;
  }

  /** The transaction's server did not confirm the locks, whatever their sessions believe. */
  private static void loseOneOf(List<Channel> channels) {
    if (channels.stream().filter(Channel::confirm).count() == channels.size()) {
      channels.forEach(
          channel ->
              channel.lose(
                  "the server that a transaction was on did not confirm it, as after a failover"));
    }
  }

  private void refuseIfLost(List<Hold> holds) {
    for (Hold hold : holds) {
      if (hold.isLost()) {
        engine.noteCommit(holds, false);
        engine.events().fire(hold.event(), NamedLockListener::commitRefused);
        throw hold.lostException(
            "The transaction was rolled back, and can be tried again under a new lock.");
      }
    }
  }

  /** One commit under locks. It runs first, or an after-commit transaction would wait for it. */
  private final class Commit implements TransactionSynchronization {
    private final List<Hold> holds;
    private @Nullable Guard guard;
    private boolean finished;

    Commit(List<Hold> holds) {
      this.holds = holds;
    }

    boolean takeGuard(Target target) throws SQLException {
      Guard taken = new Guard(target.connection());
      guard = taken;
      target.beforeRelease().accept(this::releaseGuard);
      holds.forEach(hold -> hold.setGuardOpen(true));
      return taken.take(holds.stream().map(Hold::grant).toList(), engine.sessions().lease());
    }

    private void releaseGuard() {
      Guard taken = guard;
      guard = null;
      if (taken != null && taken.release()) {
        holds.forEach(hold -> hold.setGuardOpen(false));
      }
    }

    void finish(boolean committed) {
      if (!finished) {
        finished = true;
        current.remove();
        releaseGuard();
        if (committed) {
          engine.noteCommit(holds, true);
        }
      }
    }

    @Override
    public int getOrder() {
      return Ordered.HIGHEST_PRECEDENCE;
    }

    @Override
    public void afterCommit() {
      finish(true);
    }

    @Override
    public void afterCompletion(int status) {
      finish(status == STATUS_COMMITTED);
    }
  }
}
