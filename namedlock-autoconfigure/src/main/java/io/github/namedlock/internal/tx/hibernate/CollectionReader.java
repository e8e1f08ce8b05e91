package io.github.namedlock.internal.tx.hibernate;

import io.github.namedlock.internal.tx.hibernate.ValueReader.Match;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.metamodel.mapping.PluralAttributeMapping;
import org.hibernate.persister.collection.CollectionPersister;
import org.hibernate.type.MapType;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ObjectUtils;

/** Reads one collection attribute of many entities with one statement, and compares the members. */
final class CollectionReader {

  /** The contents of one element, and of its key in a map or its rank in an ordered list. */
  record Member(@Nullable Object key, @Nullable Object element) {}

  /** The attribute's name, with those of any embeddables around it. */
  final String path;

  private final RowQuery query;
  private final ValueReader elements;

  /** Null unless it is a map. */
  private final @Nullable ValueReader keys;

  /** Where a row has the {@code @OrderColumn}, or null if there is none. */
  private final @Nullable Integer orderPosition;

  // Only the deprecated types can compare values as the flush does.
  @SuppressWarnings("removal")
  CollectionReader(SessionImplementor session, CollectionPersister role) {
    path = role.getRole().substring(role.getOwnerEntityPersister().getEntityName().length() + 1);
    PluralAttributeMapping mapping = role.getAttributeMapping();
    query = new RowQuery(session, role.getOwnerEntityPersister());
    String alias = query.join("join", RowQuery.ENTITY + "." + path);
    elements = ValueReader.of(role.getElementType(), mapping.getElementDescriptor(), alias, query);
    boolean map = role.getCollectionType() instanceof MapType;
    keys =
        map
            ? ValueReader.of(
                role.getIndexType(), mapping.getIndexDescriptor(), "key(" + alias + ")", query)
            : null;
    orderPosition = !map && role.hasIndex() ? query.select("index(" + alias + ")") : null;
  }

  /** What the database has now for each owner, in the same order. */
  List<List<Member>> read(List<EntityKey> owners) {
    Map<EntityKey, List<Object[]>> rows = query.rowsOf(owners);
    return owners.stream().map(owner -> membersIn(rows.getOrDefault(owner, List.of()))).toList();
  }

  private List<Member> membersIn(List<Object[]> unsorted) {
    List<Object[]> rows = new ArrayList<>(unsorted);
    if (orderPosition != null) {
      int position = orderPosition;
      rows.sort(
          Comparator.comparingLong(row -> row[position] instanceof Number n ? n.longValue() : -1));
    }
    List<Member> members = new ArrayList<>(rows.size());
    for (Object[] row : rows) {
      add(members, keys == null ? null : keys.contentIn(row), elements.contentIn(row));
    }
    return members;
  }

  /** Takes a collection, map or array, or Hibernate's copy of one. That of a set is a map. */
  List<Member> membersOf(Object container) {
    List<Member> members = new ArrayList<>();
    if (container instanceof Map<?, ?> map) {
      map.forEach(
          (key, element) ->
              add(members, keys == null ? null : keys.contentOf(key), elements.contentOf(element)));
    } else {
      Collection<?> all =
          container instanceof Collection<?> collection
              ? collection
              : Arrays.asList(ObjectUtils.toObjectArray(container));
      all.forEach(element -> add(members, null, elements.contentOf(element)));
    }
    return members;
  }

  /** Hibernate stores no row for a null element. */
  private void add(List<Member> members, @Nullable Object key, @Nullable Object element) {
    if (element != null) {
      members.add(new Member(orderPosition == null ? key : members.size(), element));
    }
  }

  boolean matches(List<Member> first, List<Member> second, Match match) {
    if (first.size() != second.size()) {
      return false;
    }
    List<Member> candidates = without(second, first);
    for (Member member : without(first, second)) {
      int partner = 0;
      while (partner < candidates.size() && !matches(member, candidates.get(partner), match)) {
        partner++;
      }
      if (partner == candidates.size()) {
        return false;
      }
      candidates.remove(partner);
    }
    return true;
  }

  private boolean matches(Member first, Member second, Match match) {
    return elements.matches(first.element, second.element, match)
        && (keys != null
            ? keys.matches(first.key, second.key, match)
            : ObjectUtils.nullSafeEquals(first.key, second.key));
  }

  /** Counts duplicates, which a bag can have. */
  private static List<Member> without(List<Member> members, List<Member> others) {
    Map<Member, Integer> spare = new HashMap<>();
    others.forEach(member -> spare.merge(member, 1, Integer::sum));
    List<Member> rest = new ArrayList<>(0);
    for (Member member : members) {
      if (spare.merge(member, -1, Integer::sum) < 0) {
        rest.add(member);
      }
    }
    return rest;
  }

  /**
   * Whether the database differs from what was loaded only by some of the application's own edits.
   * That happens to a {@code mappedBy} collection when its elements are saved before it is.
   */
  static boolean isBetween(List<Member> stored, List<Member> loaded, List<Member> edited) {
    Set<@Nullable Object> inEither = elementsOf(loaded);
    inEither.addAll(elementsOf(edited));
    Set<@Nullable Object> inBoth = elementsOf(loaded);
    inBoth.retainAll(elementsOf(edited));
    return inEither.containsAll(elementsOf(stored)) && elementsOf(stored).containsAll(inBoth);
  }

  private static Set<@Nullable Object> elementsOf(List<Member> members) {
    Set<@Nullable Object> elements = new HashSet<>();
    members.forEach(member -> elements.add(member.element));
    return elements;
  }
}
