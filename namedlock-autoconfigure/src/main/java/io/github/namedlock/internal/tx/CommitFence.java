package io.github.namedlock.internal.tx;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.core.Hold;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.mysql.Guard;
import io.github.namedlock.internal.server.Channel;
import io.github.namedlock.internal.server.Grant;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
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

  // A callback can run a whole transaction in the middle of another's commit.
  private final ThreadLocal<@Nullable Commit> current = new ThreadLocal<>();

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
          active.check(manager, transaction);
        }
      }

      @Override
      public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
        finish(transaction, failure == null);
      }

      @Override
      public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
        finish(transaction, false);
      }

      private void finish(TransactionExecution transaction, boolean committed) {
        CommitFence active = fence.get();
        Commit commit = active == null ? null : active.current.get();
        if (commit != null && commit.transaction == transaction) {
          commit.finish(committed);
        }
      }
    };
  }

  /** Whether the current thread holds a lock. */
  public boolean isUnderLock() {
    return !engine.held().isEmpty();
  }

  private void check(PlatformTransactionManager manager, TransactionExecution transaction) {
    List<Hold> holds = engine.held();
    if (holds.isEmpty()) {
      return;
    }

    refuseIfLost(holds);
    Target target = target(manager);
    Commit commit = new Commit(transaction, holds, current.get());
    current.set(commit);
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      TransactionSynchronizationManager.registerSynchronization(commit);
    }
    try {
      if (target != null && isGuarded(target.connection(), holds.get(0).grant().channel())) {
        if (!commit.takeGuard(target)) {
          loseOneOf(channels(holds));
        }
      } else {
        channels(holds).forEach(Channel::confirm);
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

  private static List<Channel> channels(List<Hold> holds) {
    return holds.stream().map(hold -> hold.grant().channel()).distinct().toList();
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
    private final TransactionExecution transaction;
    private final List<Hold> holds;
    private final @Nullable Commit outer;
    private final Set<Hold> guarded = new HashSet<>();
    private @Nullable Guard guard;
    private boolean finished;

    Commit(TransactionExecution transaction, List<Hold> holds, @Nullable Commit outer) {
      this.transaction = transaction;
      this.holds = holds;
      this.outer = outer;
    }

    private boolean guards(Hold hold) {
      return guarded.contains(hold) || (outer != null && outer.guards(hold));
    }

    boolean takeGuard(Target target) throws SQLException {
      Guard taken = new Guard(target.connection());
      guard = taken;
      target.beforeRelease().accept(this::releaseGuard);
      List<Grant> grants = new ArrayList<>(holds.size());
      for (Hold hold : holds) {
        // The guards of an enclosing commit keep new holders out for this one too.
        if (!guards(hold)) {
          guarded.add(hold);
          hold.setGuardOpen(true);
          grants.add(hold.grant());
        }
      }
      return taken.take(grants, engine.sessions().lease());
    }

    private void releaseGuard() {
      Guard taken = guard;
      guard = null;
      if (taken != null && taken.release()) {
        guarded.forEach(hold -> hold.setGuardOpen(false));
      }
      guarded.clear();
    }

    void finish(boolean committed) {
      if (!finished) {
        finished = true;
        current.set(outer);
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
