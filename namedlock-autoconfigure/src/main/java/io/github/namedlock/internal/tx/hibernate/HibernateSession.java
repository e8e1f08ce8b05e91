package io.github.namedlock.internal.tx.hibernate;

import io.github.namedlock.internal.server.LockName;
import jakarta.persistence.CacheRetrieveMode;
import jakarta.persistence.EntityManager;
import java.sql.Connection;
import java.util.List;
import org.hibernate.FlushMode;
import org.hibernate.Session;
import org.hibernate.StaleStateException;
import org.hibernate.boot.spi.SessionFactoryOptions;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.jpa.SpecHints;
import org.hibernate.resource.jdbc.spi.LogicalConnectionImplementor;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.dao.support.DataAccessUtils;
import org.springframework.orm.jpa.vendor.HibernateJpaDialect;

/** What locks need from one {@code EntityManager} of Hibernate's. Only its own thread uses it. */
public final class HibernateSession {
  private final SessionImplementor session;

  private HibernateSession(SessionImplementor session) {
    this.session = session;
  }

  /** Returns null if the {@code EntityManager} is another provider's. */
  public static @Nullable HibernateSession of(EntityManager manager) {
    return manager.getDelegate() instanceof Session
        ? new HibernateSession(manager.unwrap(SessionImplementor.class))
        : null;
  }

  public static boolean isVersionConflict(Throwable failure) {
    return NestedExceptionUtils.getMostSpecificCause(failure) instanceof StaleStateException;
  }

  /**
   * Makes the managed entities current, or refuses and changes nothing.
   *
   * @return the entities whose {@code @Version} is behind their row's
   */
  public List<String> refreshEntities(LockName lock) {
    FlushMode flushMode = session.getHibernateFlushMode();
    // A query would otherwise write the unsaved changes before they have been checked.
    session.setHibernateFlushMode(FlushMode.MANUAL);
    try {
      return new EntityRefresh(session, lock).run();
    } finally {
      session.setHibernateFlushMode(flushMode);
    }
  }

  /** Refuses work that is given an entity whose row this or an earlier lock found deleted. */
  public void refuseDeleted(@Nullable Object[] arguments, LockName lock) {
    DeletedEntities.refuseAmong(arguments, session, lock);
  }

  /** Has reads go past the second-level and query caches, or use them as they did before. */
  public void bypassCaches(boolean bypass) {
    SessionFactoryOptions options = session.getFactory().getSessionFactoryOptions();
    if (!options.isSecondLevelCacheEnabled() && !options.isQueryCacheEnabled()) {
      return;
    }
    SessionNotes notes = SessionNotes.of(session);
    // Only the property reaches find(). Setting it changes the cache mode too.
    String property = SpecHints.HINT_SPEC_CACHE_RETRIEVE_MODE;
    if (bypass && notes.restoreCaching == null) {
      Object retrieveMode = session.getProperties().getOrDefault(property, CacheRetrieveMode.USE);
      var cacheMode = session.getCacheMode();
      notes.restoreCaching =
          () -> {
            session.setProperty(property, CacheRetrieveMode.valueOf(retrieveMode.toString()));
            session.setCacheMode(cacheMode);
          };
      session.setProperty(property, CacheRetrieveMode.BYPASS);
    } else if (!bypass && notes.restoreCaching != null) {
      notes.restoreCaching.run();
      notes.restoreCaching = null;
    }
  }

  /** Sends the changes that the commit would send, and fails as the commit would. */
  public void flushForCommit() {
    if (session.getHibernateFlushMode() != FlushMode.MANUAL) {
      try {
        session.flush();
      } catch (RuntimeException e) {
        throw DataAccessUtils.translateIfNecessary(e, new HibernateJpaDialect());
      }
    }
  }

  /** Spares the commit a flush that would find nothing, after looking at every entity. */
  public void skipFlushAtCommit() {
    FlushMode flushMode = session.getHibernateFlushMode();
    session.setHibernateFlushMode(FlushMode.MANUAL);
    SessionNotes.of(session).restoreFlushMode = () -> session.setHibernateFlushMode(flushMode);
  }

  /** In some modes Hibernate gives the connection back to the pool as part of the commit. */
  public void beforeConnectionRelease(Runnable action) {
    SessionNotes.of(session).beforeConnectionRelease = action;
  }

  /** Whether it has a connection, or is in a JTA transaction that may be keeping one for it. */
  public boolean isConnected() {
    return logicalConnection().isPhysicallyConnected() || session.isTransactionInProgress();
  }

  public Connection connection() {
    return logicalConnection().getPhysicalConnection();
  }

  /** Gives its connection back to the pool unless that is in use. It is borrowed again on need. */
  public void releaseIdleConnection() {
    if (session.isTransactionInProgress() || !logicalConnection().isPhysicallyConnected()) {
      return;
    }
    // In a pool without auto-commit, reads outside a transaction have opened a snapshot too.
    session.doWork(
        connection -> {
          if (!connection.getAutoCommit()) {
            connection.commit();
          }
        });
    // Registered resources are those of a result stream that is still being read.
    if (!logicalConnection().getResourceRegistry().hasRegisteredResources()) {
      logicalConnection().manualDisconnect();
    }
  }

  private LogicalConnectionImplementor logicalConnection() {
    return session.getJdbcCoordinator().getLogicalConnection();
  }
}
