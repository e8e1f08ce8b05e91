package io.github.namedlock.internal.tx.hibernate;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.tx.hibernate.CollectionReader.Member;
import io.github.namedlock.internal.tx.hibernate.EntityReader.Attribute;
import io.github.namedlock.internal.tx.hibernate.ValueReader.Match;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SelfDirtinessTracker;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.event.service.spi.EventListenerRegistry;
import org.hibernate.event.spi.EventType;
import org.hibernate.event.spi.PostLoadEvent;
import org.hibernate.event.spi.PostLoadEventListener;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;

/** Collects the changes that make a session's entities current, and then makes them all. */
final class Updates {
  private static final int MOST_COLLECTIONS_PER_STATEMENT = 1_000;

  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record RowCopy(
      Object[] row, List<Attribute> attributes, LoadedEntity entity, boolean unedited) {}

  private record Deletion(LoadedEntity entity, BooleanSupplier edited) {}

  private final SessionImplementor session;
  private final LockName lock;
  private final IdentityHashMap<Object, Deletion> deleted = new IdentityHashMap<>();
  private final List<RowCopy> copies = new ArrayList<>();
  private final Set<EntityKey> copied = new HashSet<>();
  private final List<LoadedCollection> reloads = new ArrayList<>();

  Updates(SessionImplementor session, LockName lock) {
    this.session = session;
    this.lock = lock;
  }

  void markDeleted(LoadedEntity entity, BooleanSupplier edited) {
    deleted.put(entity.instance(), new Deletion(entity, edited));
  }

  boolean isDeleted(LoadedEntity entity) {
    return deleted.containsKey(entity.instance());
  }

  void copy(Object[] row, List<Attribute> attributes, LoadedEntity entity, boolean unedited) {
    copies.add(new RowCopy(row, attributes, entity, unedited));
    copied.add(entity.entry().getEntityKey());
  }

  boolean changesAnyOf(List<Member> members) {
    return members.stream()
        .anyMatch(member -> member.element() instanceof EntityKey key && copied.contains(key));
  }

  void reload(LoadedCollection collection) {
    reloads.add(collection);
  }

  void apply() {
    deleted
        .values()
        .forEach(deletion -> DeletedEntities.mark(deletion.entity, deletion.edited, session, lock));
    loadNewlyReferredEntities();
    copies.forEach(this::copyRow);
    reloadCollections();
    // A callback could overwrite an unsaved change with a value that it derives.
    copies.stream().filter(RowCopy::unedited).forEach(copy -> firePostLoad(copy.entity));
  }

  /** A lazy proxy would not do, as the caller may use the association after the session's end. */
  private void loadNewlyReferredEntities() {
    Map<EntityPersister, List<Object>> idsByType = new LinkedHashMap<>();
    for (RowCopy copy : copies) {
      copy.attributes.forEach(
          attribute -> addIds(attribute.reader().contentIn(copy.row), idsByType));
    }
    idsByType.forEach(
        (type, ids) ->
            session.byMultipleIds(type.getEntityName()).enableSessionCheck(true).multiLoad(ids));
  }

  private static void addIds(
      @Nullable Object content, Map<EntityPersister, List<Object>> idsByType) {
    if (content instanceof EntityKey key) {
      idsByType
          .computeIfAbsent(key.getPersister(), type -> new ArrayList<>())
          .add(key.getIdentifier());
    } else if (content instanceof List<?> parts) {
      parts.forEach(part -> addIds(part, idsByType));
    }
  }

  private void copyRow(RowCopy copy) {
    LoadedEntity entity = copy.entity;
    Object[] loaded = entity.entry().getLoadedState();
    for (Attribute attribute : copy.attributes) {
      int position = attribute.position();
      Object previous = entity.type().getValue(entity.instance(), position);
      Object value = attribute.reader().valueIn(copy.row, previous, entity.instance());
      entity.type().setValue(entity.instance(), position, value);
      if (loaded != null) {
        Object unedited = loaded[position];
        loaded[position] = attribute.type().deepCopy(value, session.getFactory());
        if (previous != unedited) {
          // Hibernate has made a copy, so it is a value that can be edited in place.
          failFlushIfEdited(
              attribute.name() + " of " + entity.label(),
              entity,
              () -> attribute.reader().isEdited(unedited, previous));
        }
      }
    }
    if (copy.unedited && entity.instance() instanceof SelfDirtinessTracker enhanced) {
      enhanced.$$_hibernate_clearDirtyAttributes();
    }
  }

  private void reloadCollections() {
    for (LoadedCollection collection : reloads) {
      CollectionReader reader = collection.reader();
      List<Member> loaded = collection.loadedMembers();
      Object previous = collection.unload();
      session
          .getPersistenceContextInternal()
          .getBatchFetchQueue()
          .addBatchLoadableCollection(collection.wrapper(), collection.entry());
      failFlushIfEdited(
          collection.label(),
          collection.owner(),
          () -> !reader.matches(loaded, reader.membersOf(previous), Match.EXACT));
    }
    int batchSize = session.getFetchBatchSize();
    session.setFetchBatchSize(Math.min(reloads.size(), MOST_COLLECTIONS_PER_STATEMENT));
    try {
      reloads.forEach(LoadedCollection::load);
    } finally {
      session.setFetchBatchSize(batchSize);
    }
  }

  /** The caller may still have a replaced object, and nothing would save an edit to it. */
  private void failFlushIfEdited(String what, LoadedEntity owner, BooleanSupplier edited) {
    SessionNotes.failFlushIfEdited(
        session,
        owner,
        edited,
        () ->
            new NamedLockStaleReadException(
                "Lock "
                    + lock
                    + " made "
                    + what
                    + " current, as someone else had changed it. It was then edited through an"
                    + " object or iterator from before the lock, which cannot be saved. Get it from"
                    + " the entity again after the lock is taken.",
                lock.onServer()));
  }

  private void firePostLoad(LoadedEntity entity) {
    PostLoadEvent event =
        new PostLoadEvent(session.asEventSource())
            .setEntity(entity.instance())
            .setId(entity.entry().getId())
            .setPersister(entity.type());
    requireNonNull(
            session.getFactory().getServiceRegistry().getService(EventListenerRegistry.class))
        .getEventListenerGroup(EventType.POST_LOAD)
        .fireEventOnEachListener(event, PostLoadEventListener::onPostLoad);
  }
}
