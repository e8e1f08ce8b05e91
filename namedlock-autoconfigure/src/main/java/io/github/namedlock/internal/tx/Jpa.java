package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.tx.hibernate.HibernateSession;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.util.ClassUtils;

/** Finds JPA's sessions among a thread's resources. It works without JPA on the classpath. */
final class Jpa {
  private static final boolean PRESENT =
      isPresent("org.springframework.orm.jpa.EntityManagerHolder")
          && isPresent("jakarta.persistence.EntityManager");
  static final boolean HIBERNATE = PRESENT && isPresent("org.hibernate.Session");

  private Jpa() {}

  private static boolean isPresent(String className) {
    return ClassUtils.isPresent(className, Jpa.class.getClassLoader());
  }

  static boolean holdsEntityManager(@Nullable Object resource) {
    if (PRESENT && resource instanceof EntityManagerHolder holder) {
      try {
        return holder.getEntityManager().isOpen();
      } catch (IllegalStateException statelessSessionOnly) {
        return false;
      }
    }
    return false;
  }

  /** The session that a resource holds, or null if it holds none of Hibernate's. */
  static @Nullable HibernateSession hibernateSession(@Nullable Object resource) {
    return HIBERNATE
            && holdsEntityManager(resource)
            && resource instanceof EntityManagerHolder holder
        ? HibernateSession.of(holder.getEntityManager())
        : null;
  }

  /**
   * Has the thread's sessions read past the second-level and query caches, or use them again.
   *
   * @param underLock is asked only if there is a session, as it takes the engine's monitor
   */
  static void bypassCachesIf(BooleanSupplier underLock) {
    for (Object resource : BoundConnections.resources()) {
      HibernateSession session = hibernateSession(resource);
      if (session != null) {
        session.bypassCaches(underLock.getAsBoolean());
      }
    }
  }
}
