package io.github.namedlock.internal.tx;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.tx.hibernate.HibernateSession;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Adds what to do to an optimistic locking failure that a lock has seen coming: one for an entity
 * whose {@code @Version} was behind its row's when the lock was taken.
 */
final class VersionConflicts {
  private static final int MOST_NAMED = 5;

  private @Nullable LockName lock;
  private List<String> outdated = List.of();

  /** Notes the entities that the latest lock found to be behind. */
  void expect(LockName lock, List<String> outdated) {
    this.lock = lock;
    this.outdated = outdated;
  }

  void explain(Throwable failure) {
    if (lock == null
        || outdated.isEmpty()
        || !HibernateSession.isVersionConflict(failure)
        || Stream.of(failure.getSuppressed())
            .anyMatch(NamedLockStaleReadException.class::isInstance)) {
      return;
    }
    failure.addSuppressed(
        new NamedLockStaleReadException(
            "Before lock "
                + lock
                + " was taken, these were loaded and then changed by someone else: "
                + String.join(", ", outdated.subList(0, Math.min(MOST_NAMED, outdated.size())))
                + (outdated.size() > MOST_NAMED ? " and more" : "")
                + ". A lock never moves an entity's @Version on, because the caller may have"
                + " relied on the old one. To avoid the conflict, load the entity under the lock,"
                + " and not before it.",
            lock.onServer()));
  }
}
