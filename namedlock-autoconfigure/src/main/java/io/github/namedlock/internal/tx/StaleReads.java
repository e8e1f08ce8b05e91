package io.github.namedlock.internal.tx;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.mysql.Snapshots;
import io.github.namedlock.internal.server.LockName;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/**
 * Keeps locked work from building on data that was read before the lock was taken: rows in a
 * REPEATABLE READ snapshot, entities that an {@code EntityManager} already manages, and results
 * that MyBatis remembers.
 */
final class StaleReads {
  static final boolean JPA =
      ClassUtils.isPresent(
              "org.springframework.orm.jpa.EntityManagerHolder", StaleReads.class.getClassLoader())
          && ClassUtils.isPresent(
              "jakarta.persistence.EntityManager", StaleReads.class.getClassLoader());

  private static final boolean MYBATIS =
      ClassUtils.isPresent(
          "org.mybatis.spring.SqlSessionHolder", StaleReads.class.getClassLoader());

  private StaleReads() {}

  /** Refuses a new lock where current data cannot be had, whether or not anyone competes for it. */
  static void refuseIfUnsafe(LockName name) {
    for (Object resource : resourcesInUse()) {
      if (resource instanceof ConnectionHolder holder && hasSnapshot(holder)) {
        throw new NamedLockException(
            "Lock "
                + name
                + " was asked for inside a REPEATABLE READ transaction that has already touched a"
                + " table. The work would see rows as they were before the lock, and lose updates."
                + " Best, take the lock before the transaction starts. Or use"
                + " Isolation.READ_COMMITTED. Or, if the work does not depend on what it reads, set"
                + " allowStaleReads.");
      }
      String obstacle = JPA ? Jpa.obstacleToRefresh(resource) : null;
      if (obstacle != null) {
        throw new NamedLockException(
            "Lock "
                + name
                + " was asked for while entities loaded before it are in use, and "
                + obstacle
                + ". Best, load and change them inside the locked method. Or, if the work does not"
                + " depend on them, set allowStaleReads.");
      }
    }
  }

  /** Makes managed entities current, once the lock is held. */
  static void refreshEntities() {
    if (JPA) {
      resourcesInUse().forEach(Jpa::refresh);
    }
  }

  /** Empties query caches, once the lock is held. That loses nothing, so no call is exempt. */
  static void forgetResults() {
    if (MYBATIS) {
      resourcesInUse().forEach(MyBatis::forgetResults);
    }
  }

  private static Collection<Object> resourcesInUse() {
    Map<Object, Object> bound = TransactionSynchronizationManager.getResourceMap();
    return bound.isEmpty() ? List.of() : List.copyOf(bound.values());
  }

  private static boolean hasSnapshot(ConnectionHolder holder) {
    try {
      return holder.getConnectionHandle() != null && Snapshots.hasSnapshot(holder.getConnection());
    } catch (SQLException e) {
      throw new NamedLockUnavailableException(
          "Could not check the caller's transaction before taking a lock, so the work did not run.",
          e);
    }
  }
}
