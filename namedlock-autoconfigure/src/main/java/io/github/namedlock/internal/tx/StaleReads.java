package io.github.namedlock.internal.tx;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.core.LockPlan;
import io.github.namedlock.internal.mysql.Snapshots;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.tx.hibernate.HibernateSession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.support.ResourceHolderSupport;
import org.springframework.transaction.support.ResourceTransactionManager;

/**
 * Keeps one call's work from building on data that was read before its locks. Rows in a REPEATABLE
 * READ snapshot cannot be made current, so the call is refused before it waits. Managed entities
 * can, once it has the locks.
 */
final class StaleReads {
  private final LockPlan plan;
  private final LockName lock;
  private final List<OpenTransaction> open;

  /** The transactions and thread-bound resources that the work can use. */
  private final List<OpenTransaction> usable;

  private final List<Object> resources = new ArrayList<>(BoundConnections.resources());

  StaleReads(LockPlan plan, MethodTransaction method, TransactionTracker tracker) {
    this.plan = plan;
    lock = plan.name();
    open = tracker.open();
    usable = new ArrayList<>(tracker.inReach());
    if (method.suspendsCaller() && !usable.isEmpty()) {
      leaveOutTransactionOf(method.manager());
    }
  }

  private void leaveOutTransactionOf(@Nullable Object manager) {
    if (!(manager instanceof ResourceTransactionManager)) {
      // A JTA or chained transaction takes every resource with it.
      if (usable.stream().anyMatch(transaction -> transaction.manager == manager)) {
        usable.clear();
        resources.clear();
      }
    } else if (OpenTransaction.boundResource(manager) instanceof ResourceHolderSupport holder
        // With no transaction to suspend, even REQUIRES_NEW uses the request's EntityManager.
        && holder.isSynchronizedWithTransaction()) {
      usable.remove(transactionOf(holder));
      resources.remove(holder);
    }
  }

  /** A resource that no manager has bound for itself belongs to the innermost transaction. */
  private @Nullable OpenTransaction transactionOf(Object resource) {
    return usable.stream()
        .filter(transaction -> transaction.resource == resource)
        .findAny()
        .orElse(usable.isEmpty() ? null : usable.get(usable.size() - 1));
  }

  private boolean isKnownFresh(@Nullable OpenTransaction transaction) {
    return plan.isReentryOnly()
        || (transaction != null && transaction.isFreshAsOf(plan.lockedAt()));
  }

  /** Refuses the call where current data cannot be had, whether or not anyone competes for it. */
  void refuseIfIncurable() {
    for (Object resource : resources) {
      OpenTransaction transaction = transactionOf(resource);
      if (isKnownFresh(transaction)) {
        continue;
      }
      HibernateSession session = Jpa.hibernateSession(resource);
      if (session == null && Jpa.holdsEntityManager(resource)) {
        throw new NamedLockStaleReadException(
            "Lock "
                + lock
                + " was asked for while an EntityManager is open, and only Hibernate's entities"
                + " can be made current. Take the lock before the transaction starts, with"
                + " spring.jpa.open-in-view=false. Or, if the work does not depend on entities"
                + " loaded earlier, set allowStaleReads.",
            lock.onServer());
      }
      if (!isManagedByTest(transaction) && hasSnapshot(resource, session, transaction)) {
        throw SnapshotRefusal.of(lock, transaction);
      }
    }
  }

  /** A test's fixtures come before its locked call, and all of it is rolled back. */
  private boolean isManagedByTest(@Nullable OpenTransaction transaction) {
    return transaction != null && SpringTests.isTransactionActive() && transaction == open.get(0);
  }

  private boolean hasSnapshot(
      Object resource, @Nullable HibernateSession session, @Nullable OpenTransaction transaction) {
    Integer isolation = transaction == null ? null : transaction.isolation;
    try {
      if (session != null) {
        return session.isConnected() && hasSnapshot(session.connection(), isolation);
      }
      return resource instanceof ConnectionHolder holder
          && BoundConnections.ownsConnection(holder)
          && hasSnapshot(holder.getConnection(), isolation);
    } catch (SQLException | RuntimeException e) {
      throw unavailable("the caller's transaction", e);
    }
  }

  private static boolean hasSnapshot(Connection connection, @Nullable Integer isolation)
      throws SQLException {
    return !connection.getAutoCommit()
        && (Snapshots.canBeAsked(connection)
            ? Snapshots.hasSnapshot(connection)
            : SimulatedSnapshots.wouldHaveSnapshot(connection, isolation));
  }

  /**
   * Makes managed entities current. Call it once the locks are held.
   *
   * @param conflicts is told of the entities whose {@code @Version} is behind their row's
   */
  void refreshEntities(@Nullable Object[] arguments, VersionConflicts conflicts) {
    // A request's EntityManager is older than its transactions, so suspended ones count too.
    boolean fresh =
        plan.isReentryOnly() || (!plan.mayWait() && open.stream().allMatch(this::isKnownFresh));
    List<String> outdated = new ArrayList<>(0);
    for (Object resource : resources) {
      HibernateSession session = Jpa.hibernateSession(resource);
      if (session != null) {
        if (!fresh) {
          outdated.addAll(refresh(session));
        }
        session.refuseDeleted(arguments, lock);
      }
    }
    // One that was not checked again is no fresher than it was.
    usable.stream()
        .filter(transaction -> !isKnownFresh(transaction))
        .forEach(OpenTransaction::markFresh);
    if (!fresh) {
      conflicts.expect(lock, outdated);
      usable.forEach(transaction -> transaction.versionConflicts.expect(lock, outdated));
    }
  }

  private List<String> refresh(HibernateSession session) {
    try {
      return session.refreshEntities(lock);
    } catch (NamedLockException refusal) {
      throw refusal;
    } catch (RuntimeException e) {
      throw unavailable("the entities that were loaded", e);
    }
  }

  private NamedLockUnavailableException unavailable(String what, Exception cause) {
    return new NamedLockUnavailableException(
        "Could not check "
            + what
            + " before lock "
            + lock
            + ", so the work did not run. If the server is well and the work does not depend on"
            + " what was read before the lock, allowStaleReads skips this check.",
        cause,
        lock.onServer());
  }
}
