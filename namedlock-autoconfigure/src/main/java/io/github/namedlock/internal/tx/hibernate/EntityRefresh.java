package io.github.namedlock.internal.tx.hibernate;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.tx.hibernate.CollectionReader.Member;
import io.github.namedlock.internal.tx.hibernate.EntityReader.Attribute;
import io.github.namedlock.internal.tx.hibernate.ValueReader.Match;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.hibernate.engine.OptimisticLockStyle;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.persister.collection.CollectionPersister;
import org.hibernate.persister.entity.EntityPersister;

/**
 * Decides what one lock does about everything that a session has loaded. What is unchanged in the
 * database carries on. What has changed is made current, unless it has an unsaved change of its
 * own: then the call is refused, before anything has been touched.
 */
final class EntityRefresh {
  private final SessionImplementor session;
  private final PersistenceContext context;
  private final LockName lock;
  private final Updates updates;
  private final List<String> outdatedVersions = new ArrayList<>(0);

  private final Map<EntityPersister, List<LoadedEntity>> entitiesByType = new LinkedHashMap<>();
  private final Map<CollectionReader, List<LoadedCollection>> collectionsByReader =
      new LinkedHashMap<>();
  private final IdentityHashMap<Object, List<LoadedCollection>> collectionsByOwner =
      new IdentityHashMap<>();

  EntityRefresh(SessionImplementor session, LockName lock) {
    this.session = session;
    this.lock = lock;
    context = session.getPersistenceContextInternal();
    updates = new Updates(session, lock);
  }

  /** Returns the entities whose {@code @Version} is behind their row's. */
  List<String> run() {
    findWhatIsLoaded();
    boolean sawDeletedRow = SessionNotes.of(session).sawDeletedRow;
    for (List<LoadedEntity> entities : entitiesByType.values()) {
      EntityReader reader = new EntityReader(session, entities);
      Map<EntityKey, List<Object[]>> rows = reader.read(entities);
      for (LoadedEntity entity : entities) {
        List<Object[]> found = rows.get(entity.entry().getEntityKey());
        if (found == null || (sawDeletedRow && DeletedEntities.isMarked(entity, context))) {
          checkDeleted(entity, reader);
        } else {
          check(entity, found.get(0), reader);
        }
      }
    }
    collectionsByReader.forEach(this::check);
    updates.apply();
    return outdatedVersions;
  }

  private void findWhatIsLoaded() {
    for (Map.Entry<Object, EntityEntry> managed : context.reentrantSafeEntityEntries()) {
      LoadedEntity entity = new LoadedEntity(managed.getKey(), managed.getValue());
      if (entity.hasBeenRead()) {
        entitiesByType.computeIfAbsent(entity.type(), type -> new ArrayList<>()).add(entity);
      }
    }
    Map<CollectionPersister, CollectionReader> readers = new HashMap<>();
    context.forEachCollectionEntry(
        (wrapper, entry) -> {
          Object instance = wrapper.getOwner();
          if (instance == null || !wrapper.wasInitialized() || entry.getLoadedPersister() == null) {
            return;
          }
          EntityEntry ownersEntry = context.getEntry(instance);
          LoadedEntity owner = ownersEntry == null ? null : new LoadedEntity(instance, ownersEntry);
          if (owner != null && owner.hasBeenRead()) {
            CollectionReader reader =
                readers.computeIfAbsent(
                    entry.getLoadedPersister(), role -> new CollectionReader(session, role));
            LoadedCollection collection = new LoadedCollection(wrapper, entry, owner, reader);
            collectionsByReader.computeIfAbsent(reader, key -> new ArrayList<>()).add(collection);
            collectionsByOwner.computeIfAbsent(instance, key -> new ArrayList<>(1)).add(collection);
          }
        },
        false);
  }

  private void checkDeleted(LoadedEntity entity, EntityReader reader) {
    if (entity.isWrittenInThisTransaction()) {
      return;
    }
    BooleanSupplier unsaved = unsavedChangeTest(entity, reader);
    if (unsaved.getAsBoolean()) {
      throw unsavedChange(entity.label(), "deleted its row");
    }
    updates.markDeleted(entity, unsaved);
  }

  private void check(LoadedEntity entity, Object[] row, EntityReader reader) {
    List<Attribute> changed = reader.changedIn(row, entity, Match.EXACT);
    if (changed.isEmpty()) {
      return;
    }
    if (!entity.isWrittenInThisTransaction()) {
      refuseIfConflicting(entity, row, reader);
    }
    // The caller may have relied on the old version, so a write must conflict as it always would.
    if (changed.removeIf(reader::isVersion)) {
      outdatedVersions.add(entity.label());
    }
    List<Attribute> edited = reader.editedIn(entity);
    changed.removeAll(edited);
    if (!changed.isEmpty()) {
      updates.copy(row, changed, entity, edited.isEmpty());
    }
  }

  private void refuseIfConflicting(LoadedEntity entity, Object[] row, EntityReader reader) {
    boolean unsaved = unsavedChangeTest(entity, reader).getAsBoolean();
    OptimisticLockStyle style = entity.type().optimisticLockStyle();
    boolean valuesAreItsVersion =
        style == OptimisticLockStyle.ALL || style == OptimisticLockStyle.DIRTY;
    if ((unsaved || valuesAreItsVersion)
        && reader.changedIn(row, entity, Match.ROUNDED).stream().anyMatch(reader::isWritable)) {
      throw unsaved
          ? unsavedChange(entity.label(), "changed its row")
          : refusal(
              entity.label()
                  + " was changed by someone else after it was loaded. It has @OptimisticLocking"
                  + " without a version, so making it current would hide the conflict");
    }
  }

  /**
   * The session may keep the test, so it must not refer to this object and all that it has seen.
   */
  private BooleanSupplier unsavedChangeTest(LoadedEntity entity, EntityReader reader) {
    List<LoadedCollection> owned = collectionsByOwner.getOrDefault(entity.instance(), List.of());
    return () ->
        entity.isMarkedForRemoval()
            || reader.editedIn(entity).stream().anyMatch(reader::isWritable)
            || owned.stream().anyMatch(LoadedCollection::hasUnsavedChange);
  }

  private void check(CollectionReader reader, List<LoadedCollection> collections) {
    List<List<Member>> stored =
        reader.read(collections.stream().map(one -> one.owner().entry().getEntityKey()).toList());
    for (int i = 0; i < collections.size(); i++) {
      check(collections.get(i), stored.get(i));
    }
  }

  private void check(LoadedCollection collection, List<Member> stored) {
    CollectionReader reader = collection.reader();
    List<Member> loaded = collection.loadedMembers();
    boolean unchanged =
        reader.matches(loaded, stored, Match.EXACT)
            && !(collection.isSortedByElements() && updates.changesAnyOf(loaded));
    if (unchanged || updates.isDeleted(collection.owner())) {
      return;
    }
    if (!collection.hasUnsavedChange()) {
      updates.reload(collection);
      return;
    }
    List<Member> edited = collection.currentMembers();
    if (!reader.matches(loaded, stored, Match.ROUNDED)
        && !(collection.role().isInverse() && CollectionReader.isBetween(stored, loaded, edited))) {
      throw refusal(
          collection.label()
              + " has an unsaved change, and differs from the database in other ways too. Someone"
              + " else has changed it, or a join fetch with a condition loaded only a part of it");
    }
  }

  private NamedLockStaleReadException unsavedChange(String what, String how) {
    return refusal(
        what
            + " has an unsaved change, and someone else has "
            + how
            + " since it was loaded. One of the two changes would be lost");
  }

  private NamedLockStaleReadException refusal(String problem) {
    return new NamedLockStaleReadException(
        "The work under lock "
            + lock
            + " did not run: "
            + problem
            + ". Load and change the entity under the lock, and not before it.",
        lock.onServer());
  }
}
