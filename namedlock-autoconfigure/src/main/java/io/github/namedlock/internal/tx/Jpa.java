package io.github.namedlock.internal.tx;

import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityNotFoundException;
import java.util.Map;
import org.hibernate.Session;
import org.hibernate.SessionEventListener;
import org.hibernate.UnresolvableObjectException;
import org.hibernate.engine.spi.SessionImplementor;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.support.DataAccessUtils;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.orm.jpa.vendor.HibernateJpaDialect;
import org.springframework.util.ClassUtils;

/** What locks need from JPA. Loaded only if JPA is there, and most of it needs Hibernate. */
final class Jpa {
  private static final boolean HIBERNATE =
      ClassUtils.isPresent("org.hibernate.Session", Jpa.class.getClassLoader());

  private Jpa() {}

  /** Why a thread-bound resource's entities cannot be made current, or null. */
  static @Nullable String obstacleToRefresh(Object resource) {
    if (!(resource instanceof EntityManagerHolder holder)) {
      return null;
    }
    if (!isHibernate(holder.getEntityManager())) {
      return "only Hibernate's can be refreshed";
    }
    return Hibernate.session(holder.getEntityManager()).isDirty()
        ? "refreshing them would drop their unsaved changes"
        : null;
  }

  static void refresh(Object resource) {
    if (resource instanceof EntityManagerHolder holder) {
      Hibernate.refresh(holder.getEntityManager());
    }
  }

  /** The connection of a JPA transaction if it can carry a guard, with all changes sent to it. */
  static CommitFence.@Nullable Target flushedTarget(Object resource) {
    return resource instanceof EntityManagerHolder holder && isHibernate(holder.getEntityManager())
        ? Hibernate.flushedTarget(holder.getEntityManager())
        : null;
  }

  private static boolean isHibernate(EntityManager manager) {
    return HIBERNATE && Hibernate.owns(manager);
  }

  private static final class Hibernate {
    static boolean owns(EntityManager manager) {
      return manager.getDelegate() instanceof Session;
    }

    static SessionImplementor session(EntityManager manager) {
      return manager.unwrap(SessionImplementor.class);
    }

    static void refresh(EntityManager manager) {
      SessionImplementor session = session(manager);
      if (!session.isTransactionInProgress()
          && session.getJdbcCoordinator().getLogicalConnection().isPhysicallyConnected()) {
        // In a pool without auto-commit, reads outside a transaction have opened a snapshot too.
        session.doWork(
            connection -> {
              if (!connection.getAutoCommit()) {
                connection.commit();
              }
            });
      }
      for (Map.Entry<Object, ?> managed :
          session.getPersistenceContextInternal().reentrantSafeEntityEntries()) {
        Object entity = managed.getKey();
        try {
          if (session.contains(entity)) {
            session.refresh(entity);
          }
        } catch (EntityNotFoundException | UnresolvableObjectException deletedMeanwhile) {
          session.detach(entity);
        }
      }
    }

    static CommitFence.Target flushedTarget(EntityManager manager) {
      SessionImplementor session = session(manager);
      // The guard must not be held while a flush waits for row locks.
      if (session.getHibernateFlushMode() != org.hibernate.FlushMode.MANUAL) {
        try {
          session.flush();
        } catch (RuntimeException e) {
          throw DataAccessUtils.translateIfNecessary(e, new HibernateJpaDialect());
        }
      }
      return new CommitFence.Target(
          session.getJdbcCoordinator().getLogicalConnection().getPhysicalConnection(),
          release -> session.addEventListeners(new BeforeConnectionRelease(release)));
    }
  }

  /** In some modes Hibernate gives the connection back to the pool as part of the commit. */
  private record BeforeConnectionRelease(Runnable action) implements SessionEventListener {
    @Override
    public void jdbcConnectionReleaseStart() {
      action.run();
    }
  }
}
