package io.github.namedlock.internal.tx.hibernate;

import static org.hibernate.bytecode.enhance.spi.LazyPropertyInitializer.UNFETCHED_PROPERTY;

import io.github.namedlock.internal.tx.hibernate.ValueReader.Match;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.hibernate.Filter;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.metamodel.mapping.AttributeMapping;
import org.hibernate.persister.entity.EntityPersister;
import org.hibernate.type.Type;
import org.jspecify.annotations.Nullable;

/** Reads the rows of all loaded entities of one type with one statement, and compares them. */
final class EntityReader {

  /** An attribute that is kept in the entity's row, at a position among the entity's values. */
  record Attribute(int position, String name, Type type, ValueReader reader) {}

  private final EntityPersister entityType;
  private final List<Attribute> attributes = new ArrayList<>();
  private final RowQuery query;

  EntityReader(SessionImplementor session, List<LoadedEntity> entities) {
    entityType = entities.get(0).type();
    query = new RowQuery(session, entityType);
    Type[] types = entityType.getPropertyTypes();
    for (int i = 0; i < types.length; i++) {
      AttributeMapping mapping = entityType.getAttributeMapping(i);
      String name = mapping.getAttributeName();
      if (!types[i].isCollectionType() && !isHibernatesOwn(name) && isFetchedInAny(entities, i)) {
        ValueReader reader = ValueReader.of(types[i], mapping, RowQuery.ENTITY + "." + name, query);
        attributes.add(new Attribute(i, name, types[i], reader));
      }
    }
  }

  /** The row of each entity whose row is still there. */
  Map<EntityKey, List<Object[]>> read(List<LoadedEntity> entities) {
    // A row that a filter hides has not been deleted.
    Map<String, Filter> filters = query.session.getLoadQueryInfluencers().getEnabledFilters();
    Map<String, Filter> enabled = new HashMap<>(filters);
    enabled.keySet().forEach(filters::remove);
    try {
      return query.rowsOf(entities.stream().map(entity -> entity.entry().getEntityKey()).toList());
    } finally {
      enabled.forEach(filters::put);
    }
  }

  /** Whether Hibernate has made it up, for an {@code @IdClass} or for the key of a collection. */
  private static boolean isHibernatesOwn(String attribute) {
    return attribute.equals("_identifierMapper")
        || (attribute.startsWith("_") && attribute.endsWith("Backref"));
  }

  /** With bytecode enhancement, an attribute can be lazy. */
  private static boolean isFetchedInAny(List<LoadedEntity> entities, int position) {
    return entities.stream()
        .anyMatch(entity -> entity.loadedValues()[position] != UNFETCHED_PROPERTY);
  }

  /** The attributes whose value in the row is not the one that was loaded. */
  List<Attribute> changedIn(Object[] row, LoadedEntity entity, Match match) {
    @Nullable Object[] loaded = entity.loadedValues();
    List<Attribute> changed = new ArrayList<>(0);
    for (Attribute attribute : attributes) {
      Object value = loaded[attribute.position];
      if (value != UNFETCHED_PROPERTY && !attribute.reader.isIn(row, value, match)) {
        changed.add(attribute);
      }
    }
    return changed;
  }

  /** The attributes that the application has changed since they were loaded. */
  List<Attribute> editedIn(LoadedEntity entity) {
    @Nullable Object[] loaded = entity.loadedValues();
    Object[] current = entityType.getValues(entity.instance());
    List<Attribute> edited = new ArrayList<>(attributes);
    edited.removeIf(
        attribute -> {
          Object before = loaded[attribute.position];
          Object now = current[attribute.position];
          return before == UNFETCHED_PROPERTY
              ? now == before
              : !attribute.reader.isEdited(before, now);
        });
    return edited;
  }

  /** False for one that only the database or the other side of an association sets. */
  boolean isWritable(Attribute attribute) {
    return entityType.getPropertyUpdateability()[attribute.position] || isVersion(attribute);
  }

  boolean isVersion(Attribute attribute) {
    return entityType.isVersioned()
        && entityType.getVersionMapping().getVersionAttribute().getStateArrayPosition()
            == attribute.position;
  }
}
