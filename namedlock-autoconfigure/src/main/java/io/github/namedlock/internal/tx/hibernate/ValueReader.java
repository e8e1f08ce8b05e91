package io.github.namedlock.internal.tx.hibernate;

import java.util.Objects;
import org.hibernate.metamodel.mapping.EmbeddableValuedModelPart;
import org.hibernate.metamodel.mapping.ModelPart;
import org.hibernate.type.CompositeType;
import org.hibernate.type.EntityType;
import org.hibernate.type.Type;
import org.jspecify.annotations.Nullable;

/**
 * Selects one attribute, or one collection's elements, in a {@link RowQuery}, and compares what
 * comes back with what is in memory. Both are first reduced to a <i>content</i>: an object whose
 * {@code equals} says whether the database would hold the same, with ids in place of entities.
 */
interface ValueReader {

  /** How close two values must be. */
  enum Match {
    EXACT,
    /** The second may also be what the database makes of the first. */
    ROUNDED
  }

  static ValueReader of(Type type, ModelPart mapping, String path, RowQuery query) {
    if (type instanceof EntityType reference) {
      return new ReferenceReader(reference, mapping, path, query);
    }
    if (type instanceof CompositeType composite
        && mapping instanceof EmbeddableValuedModelPart embedded
        && EmbeddedReader.isNeededFor(composite, embedded)) {
      return new EmbeddedReader(composite, embedded, path, query);
    }
    return new PlainReader(type, mapping, path, query);
  }

  @Nullable Object contentOf(@Nullable Object value);

  @Nullable Object contentIn(Object[] row);

  /** Compares two contents, for values whose own {@code equals} may be missing or too strict. */
  default boolean matches(@Nullable Object first, @Nullable Object second, Match match) {
    return Objects.equals(first, second);
  }

  /** Whether a row still has a value. */
  default boolean isIn(Object[] row, @Nullable Object value, Match match) {
    return matches(contentOf(value), contentIn(row), match);
  }

  /** Whether the application has changed a value since it was loaded. */
  default boolean isEdited(@Nullable Object loaded, @Nullable Object current) {
    return loaded != current && !matches(contentOf(loaded), contentOf(current), Match.EXACT);
  }

  /** The value that an entity gets from a row, in place of a previous one. */
  @Nullable Object valueIn(Object[] row, @Nullable Object previous, Object entity);
}
