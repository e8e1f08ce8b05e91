package io.github.namedlock.internal.tx.hibernate;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.time.temporal.Temporal;
import java.util.Arrays;
import java.util.Calendar;
import java.util.Date;
import java.util.Objects;
import org.hibernate.engine.jdbc.BlobImplementer;
import org.hibernate.engine.jdbc.ClobImplementer;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.metamodel.mapping.SelectableMapping;
import org.hibernate.type.descriptor.java.JavaType;
import org.jspecify.annotations.Nullable;

/** A value as it is sent to one column, after any converter, and what the server does to it. */
record ColumnValue(SelectableMapping column, @Nullable Object value) {
  private static final MathContext FLOAT_DIGITS = new MathContext(6);

  @SuppressWarnings("unchecked")
  boolean isSameAs(ColumnValue other, SessionImplementor session) {
    if (value == null || other.value == null) {
      return value == other.value;
    }
    if (value instanceof Blob || value instanceof Clob) {
      return Objects.deepEquals(lobContent(value), lobContent(other.value));
    }
    var type = (JavaType<Object>) column.getJdbcMapping().getJdbcJavaType();
    var copying = type.getMutabilityPlan();
    // An object that is stored as JSON need not have an equals method.
    return type.areEqual(value, other.value)
        || (copying.isMutable()
            && Objects.deepEquals(
                copying.disassemble(value, session), copying.disassemble(other.value, session)));
  }

  /**
   * One that the application made may be a stream that can be read once, so it stands for itself.
   */
  private static Object lobContent(Object lob) {
    try {
      if (lob instanceof BlobImplementer || lob instanceof ClobImplementer) {
        return lob;
      }
      return lob instanceof Blob blob
          ? blob.getBytes(1, (int) blob.length())
          : ((Clob) lob).getSubString(1, (int) ((Clob) lob).length());
    } catch (SQLException freed) {
      return lob;
    }
  }

  /** Whether a row could have the other value only because this one was written to it. */
  boolean roundsTo(ColumnValue stored, SessionImplementor session) {
    Object kept = stored.value;
    if (value instanceof BigDecimal exact && kept instanceof BigDecimal rounded) {
      return exact.setScale(rounded.scale(), RoundingMode.HALF_UP).compareTo(rounded) == 0;
    }
    if ((value instanceof Double || value instanceof Float) && kept instanceof Number rounded) {
      return numberRoundsTo(new BigDecimal(value.toString()), rounded, session);
    }
    if (value instanceof String text && kept instanceof String trimmed) {
      // A CHAR column drops trailing spaces.
      return text.startsWith(trimmed) && text.substring(trimmed.length()).matches(" +");
    }
    if (value instanceof byte[] bytes && kept instanceof byte[] padded) {
      // A BINARY column is filled up with zeros.
      return bytes.length < padded.length
          && Arrays.equals(Arrays.copyOf(bytes, padded.length), padded);
    }
    return asTime(value) instanceof Temporal exact
        && asTime(kept) instanceof Temporal rounded
        && timeRoundsTo(exact, rounded);
  }

  @SuppressWarnings("JavaUtilDate")
  private static @Nullable Object asTime(@Nullable Object value) {
    if (value instanceof java.sql.Date || value instanceof java.sql.Time) {
      return Instant.ofEpochMilli(((Date) value).getTime());
    }
    if (value instanceof Date date) {
      return date.toInstant();
    }
    return value instanceof Calendar calendar ? calendar.toInstant() : value;
  }

  /** A column keeps up to six digits of a second, and no zone. MySQL rounds, and MariaDB cuts. */
  private static boolean timeRoundsTo(Temporal exact, Temporal rounded) {
    if (!exact.isSupported(ChronoUnit.NANOS)) {
      return false;
    }
    long step = 1_000;
    while (step < 1_000_000_000 && rounded.get(ChronoField.NANO_OF_SECOND) % (10 * step) == 0) {
      step *= 10;
    }
    return Duration.between(exact, rounded).abs().compareTo(Duration.ofNanos(step)) < 0;
  }

  /** A double does not show how many digits its column keeps, so the server is asked. */
  private boolean numberRoundsTo(BigDecimal exact, Number stored, SessionImplementor session) {
    BigDecimal kept = new BigDecimal(stored.toString());
    String[] table = column.getContainingTableExpression().split("\\.", -1);
    return session.doReturningWork(
        connection -> {
          try (ResultSet facts =
              connection
                  .getMetaData()
                  .getColumns(
                      table.length > 1 ? unquoted(table[0]) : connection.getCatalog(),
                      null,
                      unquoted(table[table.length - 1]),
                      unquoted(column.getSelectionExpression()))) {
            if (!facts.next()) {
              return false;
            }
            int type = facts.getInt("DATA_TYPE");
            int scale = facts.getInt("DECIMAL_DIGITS");
            if ((type == Types.REAL || type == Types.DOUBLE) && scale == 0) {
              return type == Types.REAL
                  && exact.round(FLOAT_DIGITS).compareTo(kept.round(FLOAT_DIGITS)) == 0;
            }
            return exact.setScale(scale, RoundingMode.HALF_UP).compareTo(kept) == 0;
          }
        });
  }

  private static String unquoted(String name) {
    return name.replaceAll("[`\"]", "");
  }
}
