package io.github.namedlock.internal.tx.hibernate;

import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.metamodel.mapping.ForeignKeyDescriptor;
import org.hibernate.metamodel.mapping.ModelPart;
import org.hibernate.metamodel.mapping.internal.ToOneAttributeMapping;
import org.hibernate.persister.entity.EntityPersister;
import org.hibernate.proxy.HibernateProxy;
import org.hibernate.proxy.LazyInitializer;
import org.hibernate.type.CompositeType;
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

  /**
   * With several {@code @Id}s and no {@code @IdClass}. Hibernate cannot always select such an id.
   */
  private final boolean targetIsItsOwnId;

  ReferenceReader(EntityType type, ModelPart mapping, String path, RowQuery query) {
    session = query.session;
    targetType =
        session
            .getFactory()
            .getMappingMetamodel()
            .getEntityDescriptor(type.getAssociatedEntityName());
    targetIsItsOwnId =
        targetType.getIdentifierType() instanceof CompositeType id && id.isEmbedded();
    String target = path;
    boolean joinsOnOwnKey = false;
    // A collection's elements have been joined already, and a plain foreign key needs no join.
    if (mapping instanceof ToOneAttributeMapping toOne
        && (targetIsItsOwnId
            || !toOne.isFkOptimizationAllowed()
            || !toOne.isReferenceToPrimaryKey())) {
      target = query.join("left join", path);
      joinsOnOwnKey =
          toOne.getSideNature() == ForeignKeyDescriptor.Nature.KEY && !toOne.hasJoinTable();
    }
    position = query.select(targetIsItsOwnId ? target : "id(" + target + ")");
    hasTargetPosition =
        joinsOnOwnKey
            ? query.select("case when fk(" + path + ") is null then false else true end")
            : null;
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
  public @Nullable Object contentIn(Object[] row) {
    Object selected = row[position];
    return selected == null || targetIsItsOwnId
        ? contentOf(selected)
        : new EntityKey(selected, targetType);
  }

  @Override
  public @Nullable Object valueIn(Object[] row, @Nullable Object previous, Object entity) {
    if (isTargetHidden(row)) {
      return previous;
    }
    return contentIn(row) instanceof EntityKey key
        ? session.internalLoad(targetType.getEntityName(), key.getIdentifier(), false, false)
        : null;
  }
}
