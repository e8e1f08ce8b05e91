package io.github.namedlock.internal.tx.hibernate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.namedlock.internal.tx.hibernate.CollectionReader.Member;
import io.github.namedlock.internal.tx.hibernate.ValueReader.Match;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import org.hibernate.collection.spi.AbstractPersistentCollection;
import org.hibernate.collection.spi.PersistentCollection;
import org.hibernate.engine.spi.CollectionEntry;
import org.hibernate.persister.collection.CollectionPersister;
import org.springframework.util.ReflectionUtils;

/**
 * A collection whose elements a session has loaded.
 *
 * @param wrapper what the entity has in its field. It stays, because callers may have it too
 */
record LoadedCollection(
    PersistentCollection<?> wrapper,
    CollectionEntry entry,
    LoadedEntity owner,
    CollectionReader reader) {

  CollectionPersister role() {
    return requireNonNull(entry.getLoadedPersister());
  }

  /** The members as last read or written. Hibernate keeps no copy of a read-only collection. */
  List<Member> loadedMembers() {
    return reader.membersOf(requireNonNullElse(wrapper.getStoredSnapshot(), wrapper.getValue()));
  }

  List<Member> currentMembers() {
    return reader.membersOf(wrapper.getValue());
  }

  boolean hasUnsavedChange() {
    return owner.isMarkedForRemoval()
        || isReplaced()
        || !reader.matches(loadedMembers(), currentMembers(), Match.EXACT);
  }

  /** Whether its order depends on the values in its elements, as with {@code @OrderBy}. */
  boolean isSortedByElements() {
    return role().hasOrdering() || role().hasManyToManyOrdering() || wrapper instanceof SortedSet;
  }

  /** Whether the application has given the owner another collection in its place. */
  private boolean isReplaced() {
    return owner.type().getPropertyValue(owner.instance(), reader.path) != wrapper.getValue();
  }

  /**
   * Makes the wrapper lazy again, which Hibernate has no method for. Clearing and filling it would
   * break a loop over it that is calling the locked method.
   *
   * @return the collection that it had wrapped, which such a loop goes on with
   */
  Object unload() {
    List<Object> wrapped = new ArrayList<>();
    ReflectionUtils.doWithFields(
        wrapper.getClass(),
        field -> {
          ReflectionUtils.makeAccessible(field);
          if (field.getName().equals("initialized")) {
            field.set(wrapper, false);
          } else {
            if (field.get(wrapper) != null && !field.getName().equals("identifiers")) {
              wrapped.add(field.get(wrapper));
            }
            field.set(wrapper, null);
          }
        },
        LoadedCollection::isSetByLoading);
    wrapper.clearDirty();
    return wrapped.get(0);
  }

  private static boolean isSetByLoading(Field field) {
    if (field.getDeclaringClass() == AbstractPersistentCollection.class) {
      return field.getName().equals("initialized");
    }
    return !Modifier.isStatic(field.getModifiers())
        && (Collection.class.isAssignableFrom(field.getType())
            || Map.class.isAssignableFrom(field.getType())
            || field.getName().equals("array"));
  }

  /** Loads it after {@link #unload}, with others of its role that are waiting to be. */
  void load() {
    wrapper.forceInitialization();
    if (role().isArray()) {
      int position = role().getAttributeMapping().getStateArrayPosition();
      owner.type().setValue(owner.instance(), position, wrapper.getValue());
      owner.loadedValues()[position] = wrapper.getValue();
    }
  }

  String label() {
    return "the collection " + reader.path + " of " + owner.label();
  }
}
