package io.github.namedlock.internal.tx.hibernate;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.metamodel.mapping.AttributeMapping;
import org.hibernate.metamodel.mapping.EmbeddableValuedModelPart;
import org.hibernate.type.CompositeType;
import org.hibernate.type.Type;
import org.jspecify.annotations.Nullable;

/** Reads an embeddable part by part, as selecting it whole would load the entities in it. */
final class EmbeddedReader implements ValueReader {
  private final CompositeType type;
  private final SessionImplementor session;

  /** By their position in the embeddable. Collections have rows of their own, and are left out. */
  private final Map<Integer, ValueReader> parts = new LinkedHashMap<>();

  static boolean isNeededFor(CompositeType type, EmbeddableValuedModelPart mapping) {
    return mapping.getParentInjectionAttributePropertyAccess() != null || hasAssociation(type);
  }

  private static boolean hasAssociation(Type type) {
    return type.isAssociationType()
        || (type instanceof CompositeType composite
            && Arrays.stream(composite.getSubtypes()).anyMatch(EmbeddedReader::hasAssociation));
  }

  EmbeddedReader(
      CompositeType type, EmbeddableValuedModelPart mapping, String path, RowQuery query) {
    this.type = type;
    session = query.session;
    Type[] types = type.getSubtypes();
    for (int i = 0; i < types.length; i++) {
      if (!types[i].isCollectionType()) {
        AttributeMapping part = mapping.getEmbeddableTypeDescriptor().getAttributeMapping(i);
        parts.put(i, ValueReader.of(types[i], part, path + "." + part.getAttributeName(), query));
      }
    }
  }

  private @Nullable Object part(@Nullable Object value, int position) {
    return value == null ? null : type.getPropertyValue(value, position, session);
  }

  @Override
  public Object contentOf(@Nullable Object value) {
    List<@Nullable Object> content = new ArrayList<>();
    parts.forEach((position, reader) -> content.add(reader.contentOf(part(value, position))));
    return content;
  }

  @Override
  public Object contentIn(Object[] row) {
    List<@Nullable Object> content = new ArrayList<>();
    parts.values().forEach(reader -> content.add(reader.contentIn(row)));
    return content;
  }

  @Override
  public boolean matches(@Nullable Object first, @Nullable Object second, Match match) {
    var firstParts = ((List<?>) requireNonNull(first)).iterator();
    var secondParts = ((List<?>) requireNonNull(second)).iterator();
    return parts.values().stream()
        .allMatch(reader -> reader.matches(firstParts.next(), secondParts.next(), match));
  }

  @Override
  public boolean isIn(Object[] row, @Nullable Object value, Match match) {
    return parts.entrySet().stream()
        .allMatch(part -> part.getValue().isIn(row, part(value, part.getKey()), match));
  }

  @Override
  public @Nullable Object valueIn(Object[] row, @Nullable Object previous, Object entity) {
    Type[] types = type.getSubtypes();
    // Going through the form that caches keep is the way to make one that both versions have.
    @Nullable Serializable[] cached = new Serializable[types.length];
    for (int i = 0; i < types.length; i++) {
      ValueReader reader = parts.get(i);
      Object value =
          reader == null ? part(previous, i) : reader.valueIn(row, part(previous, i), entity);
      cached[i] = value == null ? null : types[i].disassemble(value, session, entity);
    }
    return Arrays.stream(cached).allMatch(Objects::isNull)
        ? null
        : type.assemble(cached, session, entity);
  }
}
