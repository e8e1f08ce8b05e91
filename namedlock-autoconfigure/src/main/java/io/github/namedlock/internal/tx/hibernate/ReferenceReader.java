package io.github.namedlock.internal.tx.hibernate;

import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.metamodel.mapping.ForeignKeyDescriptor;
import org.hibernate.metamodel.mapping.ModelPart;
import org.hibernate.metamodel.mapping.internal.ToOneAttributeMapping;
import org.hibernate.persister.entity.EntityPersister;
import org.hibernate.proxy.HibernateProxy;
import org.hibernate.proxy.LazyInitializer;
import org.hibernate.type.EntityType;
import org.jspecify.annotations.Nullable;

/** Reads which entity a value refers to, and loads no proxy to find out. */
final class ReferenceReader implements ValueReader {
  /** The content of an entity that has no id yet, which no row can refer to. */
  private static final Object UNSAVED = new Object();

  private final SessionImplementor session;
  private final EntityPersister targetType;
  private final int position;

  /**
   * Where a row says whether it refers to anything, or null if the id at {@link #position} does.
   */
  private final @Nullable Integer hasTargetPosition;

  ReferenceReader(EntityType type, ModelPart mapping, String path, RowQuery query) {
    session = query.session;
    targetType =
        session
            .getFactory()
            .getMappingMetamodel()
            .getEntityDescriptor(type.getAssociatedEntityName());
    // A collection's elements have been joined already, and a plain foreign key needs no join.
    if (mapping instanceof ToOneAttributeMapping toOne
        && !(toOne.isFkOptimizationAllowed() && toOne.isReferenceToPrimaryKey())) {
      position = query.select("id(" + query.join("left join", path) + ")");
      boolean rowHasKey =
          toOne.getSideNature() == ForeignKeyDescriptor.Nature.KEY && !toOne.hasJoinTable();
      hasTargetPosition =
          rowHasKey
              ? query.select("case when fk(" + path + ") is null then false else true end")
              : null;
    } else {
      position = query.select("id(" + path + ")");
      hasTargetPosition = null;
    }
  }

  /** The join misses a target that is soft-deleted. Taking that for null would clear the key. */
  @Override
  public boolean isIn(Object[] row, @Nullable Object value, Match match) {
    return isTargetHidden(row) || ValueReader.super.isIn(row, value, match);
  }

  private boolean isTargetHidden(Object[] row) {
    return hasTargetPosition != null && row[position] == null && (Boolean) row[hasTargetPosition];
  }

  @Override
  public @Nullable Object contentOf(@Nullable Object value) {
    if (value == null) {
      return null;
    }
    LazyInitializer proxy = HibernateProxy.extractLazyInitializer(value);
    Object id =
        proxy != null ? proxy.getInternalIdentifier() : targetType.getIdentifier(value, session);
    return id == null ? UNSAVED : new EntityKey(id, targetType);
  }

  @Override
  public @Nullable EntityKey contentIn(Object[] row) {
    return row[position] == null ? null : new EntityKey(row[position], targetType);
  }

  @Override
  public @Nullable Object valueIn(Object[] row, @Nullable Object previous, Object entity) {
    if (isTargetHidden(row)) {
      return previous;
    }
    return row[position] == null
        ? null
        : session.internalLoad(targetType.getEntityName(), row[position], false, false);
  }
}
