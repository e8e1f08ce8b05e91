package io.github.namedlock.internal.tx.hibernate;

import java.util.ArrayList;
import java.util.List;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.metamodel.mapping.ModelPart;
import org.hibernate.type.Type;
import org.jspecify.annotations.Nullable;

/** Reads a value that can be selected whole: a basic one, or an embeddable made of such. */
final class PlainReader implements ValueReader {
  private final Type type;
  private final ModelPart mapping;
  private final SessionImplementor session;
  private final int position;

  PlainReader(Type type, ModelPart mapping, String path, RowQuery query) {
    this.type = type;
    this.mapping = mapping;
    session = query.session;
    position = query.select(path);
  }

  private record Content(Type type, Object value) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Content content && type.isEqual(value, content.value);
    }

    @Override
    public int hashCode() {
      return type.getHashCode(value);
    }
  }

  @Override
  public @Nullable Object contentOf(@Nullable Object value) {
    return value == null ? null : new Content(type, value);
  }

  @Override
  public @Nullable Object contentIn(Object[] row) {
    return contentOf(row[position]);
  }

  @Override
  public boolean matches(@Nullable Object first, @Nullable Object second, Match match) {
    return valuesMatch(
        first instanceof Content content ? content.value : null,
        second instanceof Content content ? content.value : null,
        match);
  }

  /** The same as the default, without its objects, as it runs for each attribute of each entity. */
  @Override
  public boolean isIn(Object[] row, @Nullable Object value, Match match) {
    return valuesMatch(value, row[position], match);
  }

  private boolean valuesMatch(@Nullable Object first, @Nullable Object second, Match match) {
    if (type.isEqual(first, second)) {
      return true;
    }
    List<ColumnValue> firstColumns = columnsOf(first);
    List<ColumnValue> secondColumns = columnsOf(second);
    for (int i = 0; i < firstColumns.size(); i++) {
      ColumnValue one = firstColumns.get(i);
      ColumnValue other = secondColumns.get(i);
      if (!one.isSameAs(other, session)
          && !(match == Match.ROUNDED && one.roundsTo(other, session))) {
        return false;
      }
    }
    return true;
  }

  private List<ColumnValue> columnsOf(@Nullable Object value) {
    List<ColumnValue> columns = new ArrayList<>();
    mapping.breakDownJdbcValues(
        value,
        (index, jdbcValue, column) -> columns.add(new ColumnValue(column, jdbcValue)),
        session);
    return columns;
  }

  @Override
  public @Nullable Object valueIn(Object[] row, @Nullable Object previous, Object entity) {
    return row[position];
  }
}
