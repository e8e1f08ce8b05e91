package io.github.namedlock.internal.tx.hibernate;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.internal.server.LockName;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import org.hibernate.Hibernate;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SessionImplementor;
import org.jspecify.annotations.Nullable;

/**
 * Entities whose rows someone else has deleted. The session no longer finds them by id, but it
 * still watches them, so that an edit fails at the flush as it would without a lock. Detaching them
 * would drop that edit in silence.
 */
final class DeletedEntities {
  private DeletedEntities() {}

  static void add(LoadedEntity entity, SessionImplementor session) {
    PersistenceContext context = session.getPersistenceContextInternal();
    if (!contains(entity, context)) {
      context.removeEntityHolder(entity.entry().getEntityKey());
    }
    SessionNotes.of(session).sawDeletedRow = true;
  }

  static boolean contains(LoadedEntity entity, PersistenceContext context) {
    return context.getEntity(entity.entry().getEntityKey()) != entity.instance();
  }

  /** Looks at each argument, and at the elements of one that is a container. */
  static void refuseAmong(@Nullable Object[] arguments, SessionImplementor session, LockName lock) {
    if (arguments.length == 0 || !SessionNotes.of(session).sawDeletedRow) {
      return;
    }
    for (Object argument : arguments) {
      if (argument != null && Hibernate.isInitialized(argument)) {
        for (Object element : elementsOf(argument)) {
          refuseIfDeleted(element, session.getPersistenceContextInternal(), lock);
        }
      }
    }
  }

  private static @Nullable Object[] elementsOf(Object argument) {
    if (argument instanceof Collection<?> collection) {
      return collection.toArray();
    }
    if (argument instanceof Map<?, ?> map) {
      return map.values().toArray();
    }
    if (argument instanceof Optional<?> optional) {
      return optional.stream().toArray();
    }
    return argument instanceof Object[] array ? array : new Object[] {argument};
  }

  private static void refuseIfDeleted(
      @Nullable Object given, PersistenceContext context, LockName lock) {
    if (given == null || !Hibernate.isInitialized(given)) {
      return;
    }
    Object instance = Hibernate.unproxy(given);
    EntityEntry entry = context.getEntry(instance);
    LoadedEntity entity = entry == null ? null : new LoadedEntity(instance, entry);
    if (entity != null && entity.hasBeenRead() && contains(entity, context)) {
      throw new NamedLockStaleReadException(
          "The work under lock "
              + lock
              + " was given "
              + entity.label()
              + ", whose row has been deleted since it was loaded, so it did not run. Pass the id,"
              + " and load the entity under the lock.",
          lock.onServer());
    }
  }
}
