package io.github.namedlock.internal.tx.hibernate;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.internal.server.LockName;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.hibernate.Hibernate;
import org.hibernate.collection.spi.PersistentCollection;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.engine.spi.Status;
import org.hibernate.event.internal.EvictVisitor;
import org.jspecify.annotations.Nullable;

/**
 * Entities whose rows someone else has deleted. The session no longer finds them by id, but it
 * still knows them. Detaching them would drop an edit in silence, and let a merge insert them anew.
 */
final class DeletedEntities {
  private DeletedEntities() {}

  static void mark(
      LoadedEntity entity, BooleanSupplier edited, SessionImplementor session, LockName lock) {
    PersistenceContext context = session.getPersistenceContextInternal();
    if (isMarked(entity, context)) {
      return;
    }
    context.removeEntityHolder(entity.entry().getEntityKey());
    SessionNotes.of(session).sawDeletedRow = true;
    // Other entities may still refer to a row that is only hidden, so that one stays managed.
    if (!entity.canBeHidden()) {
      keepOutOfFlushes(entity, session);
      SessionNotes.failFlushIfEdited(
          session,
          entity,
          edited,
          () -> refusal(entity.label() + " has an unsaved change", entity, lock));
    }
  }

  /** Its associations would otherwise get in the way of removing them, or of a row with its id. */
  private static void keepOutOfFlushes(LoadedEntity entity, SessionImplementor session) {
    PersistenceContext context = session.getPersistenceContextInternal();
    Object[] values = entity.type().getValues(entity.instance());
    for (Object value : values) {
      if (value instanceof PersistentCollection<?> lazy && !lazy.wasInitialized()) {
        lazy.initializeEmptyCollection(context.getCollectionEntry(lazy).getLoadedPersister());
      }
    }
    new EvictVisitor(session.asEventSource(), entity.instance())
        .processEntityPropertyValues(values, entity.type().getPropertyTypes());
    context.setEntryStatus(entity.entry(), Status.GONE);
  }

  static boolean isMarked(LoadedEntity entity, PersistenceContext context) {
    return context.getEntity(entity.entry().getEntityKey()) != entity.instance();
  }

  /** Looks at each argument, and at the elements of one that is a container. */
  static void refuseAmong(@Nullable Object[] arguments, SessionImplementor session, LockName lock) {
    SessionNotes notes = SessionNotes.of(session);
    if (!notes.sawDeletedRow) {
      return;
    }
    // An edit that no flush could save is as good a reason not to start.
    notes.flushStart();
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
    if (entry == null || !entry.isExistsInDatabase()) {
      return;
    }
    LoadedEntity entity = new LoadedEntity(instance, entry);
    if (isMarked(entity, context)) {
      throw refusal(entity.label() + " was passed to the work", entity, lock);
    }
  }

  private static NamedLockStaleReadException refusal(
      String problem, LoadedEntity entity, LockName lock) {
    return new NamedLockStaleReadException(
        problem
            + ", but its row has been deleted since it was loaded"
            + (entity.canBeHidden() ? ", or is hidden by @SQLRestriction or @SoftDelete" : "")
            + ". Pass its id to the work under lock "
            + lock
            + ", and load it under the lock.",
        lock.onServer());
  }
}
