package io.github.namedlock.internal.tx.hibernate;

import jakarta.persistence.EntityManager;
import jakarta.persistence.TypedQuery;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;

/**
 * Builds and runs one query for the plain values of many entities of one type. It cannot ask for
 * the entities themselves, because the session would answer with the stale ones that it has.
 */
final class RowQuery {
  /** The alias of the entity in the query. */
  static final String ENTITY = "e";

  /** Well below the 65,535 parameters that a prepared statement can have. */
  private static final int IDS_PER_STATEMENT = 10_000;

  final SessionImplementor session;
  private final EntityPersister entityType;
  private final List<String> columns = new ArrayList<>(List.of("id(e)"));
  private final List<String> joins = new ArrayList<>();

  RowQuery(SessionImplementor session, EntityPersister entityType) {
    this.session = session;
    this.entityType = entityType;
  }

  /** Adds an HQL expression, and returns its position in each row. */
  int select(String expression) {
    columns.add(expression);
    return columns.size() - 1;
  }

  /** Adds a {@code join} or {@code left join}, and returns its alias. */
  String join(String kind, String path) {
    String alias = "j" + joins.size();
    // Without a condition, Hibernate 6 would take the path for this join wherever else it appears.
    joins.add(kind + " " + path + " " + alias + " on 1 = 1");
    return alias;
  }

  /** The rows of each entity that has any. */
  Map<EntityKey, List<Object[]>> rowsOf(List<EntityKey> keys) {
    List<Object> ids = keys.stream().map(EntityKey::getIdentifier).toList();
    Map<EntityKey, List<Object[]>> found = new HashMap<>(2 * keys.size());
    Consumer<Object[]> collect =
        row ->
            found
                .computeIfAbsent(new EntityKey(row[0], entityType), key -> new ArrayList<>(1))
                .add(row);
    TypedQuery<Object[]> range = rangeQuery(ids);
    if (range != null) {
      run(range, collect);
      return found;
    }
    for (int from = 0; from < ids.size(); from += IDS_PER_STATEMENT) {
      List<Object> some = ids.subList(from, Math.min(ids.size(), from + IDS_PER_STATEMENT));
      run(where("in :ids").setParameter("ids", some), collect);
    }
    List<EntityKey> missing = keys.stream().filter(key -> !found.containsKey(key)).toList();
    if (found.size() > keys.size() - missing.size()) {
      // The server has matched an id that is spelled in another way, as in another case.
      for (EntityKey key : missing) {
        run(
            where("= :id").setParameter("id", key.getIdentifier()),
            row -> found.computeIfAbsent(key, same -> new ArrayList<>(1)).add(row));
      }
    }
    return found;
  }

  /**
   * A range costs far less for each row than a list, so it pays even if half of it is unwanted.
   *
   * @return null unless the ids are numbers that lie so close together
   */
  private @Nullable TypedQuery<Object[]> rangeQuery(List<Object> ids) {
    if (!(ids.get(0) instanceof Long || ids.get(0) instanceof Integer)) {
      return null;
    }
    Number first = (Number) ids.get(0);
    Number last = first;
    for (Object id : ids) {
      Number number = (Number) id;
      first = number.longValue() < first.longValue() ? number : first;
      last = number.longValue() > last.longValue() ? number : last;
    }
    return Long.compareUnsigned(last.longValue() - first.longValue(), 2L * ids.size()) < 0
        ? where("between :first and :last").setParameter("first", first).setParameter("last", last)
        : null;
  }

  private TypedQuery<Object[]> where(String idCondition) {
    String hql =
        "select %s from %s e %s where id(e) %s"
            .formatted(
                String.join(", ", columns),
                entityType.getEntityName(),
                String.join(" ", joins),
                idCondition);
    // JPA's interface is the same in both versions of Hibernate, and Session's is not.
    EntityManager manager = session;
    return manager.createQuery(hql, Object[].class);
  }

  /** Outside a transaction, asking for a list would close the application's open result streams. */
  private static void run(TypedQuery<Object[]> query, Consumer<Object[]> onRow) {
    try (Stream<Object[]> rows = query.getResultStream()) {
      rows.forEach(onRow);
    }
  }
}
