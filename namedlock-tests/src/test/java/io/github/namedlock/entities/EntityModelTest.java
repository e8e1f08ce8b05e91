package io.github.namedlock.entities;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.entities.Shop.Kind;
import io.github.namedlock.entities.Shop.Stock;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.springframework.dao.OptimisticLockingFailureException;

/**
 * Random requests against a model in which every write adds one to a total. A row's total must be
 * the number of additions that were reported as saved, and each call must end as the model says.
 */
class EntityModelTest extends ShopTest {

  enum Ending {
    SAVED,
    REFUSED,
    CONFLICT
  }

  /** A row, and what the request knows of it. */
  static final class Row {
    final Kind kind;
    final int number;
    int total;
    boolean deleted;

    /** Null until the request has loaded it. */
    Stock loaded;

    int unsaved;
    boolean changedSinceRead;
    boolean versionBehind;

    Row(Kind kind, int number) {
      this.kind = kind;
      this.number = number;
    }
  }

  private final Map<Ending, Integer> endings = new EnumMap<>(Ending.class);

  @Test
  void noUpdateIsLostAndNoConflictBecomesASuccess() {
    for (int seed = 0; seed < 120; seed++) {
      Random random = new Random(seed);
      List<Row> rows = new ArrayList<>();
      for (int i = 0; i < 3; i++) {
        Kind kind = List.of(Kind.values()).get(random.nextInt(Kind.values().length));
        rows.add(new Row(kind, stock(kind, 1).get(0)));
      }
      List<String> steps = new ArrayList<>(List.of("seed " + seed));
      node.inView(() -> request(rows, random, steps));
      for (Row row : rows) {
        assertThat(storedTotal(row.kind, row.number))
            .as("%s", steps)
            .isEqualTo(row.deleted ? null : row.total);
      }
    }
    assertThat(endings)
        .containsOnlyKeys(Ending.values())
        .allSatisfy((ending, count) -> assertThat(count).isGreaterThan(10));
  }

  private void request(List<Row> rows, Random random, List<String> steps) {
    for (int step = 0; step < 20; step++) {
      Row row = rows.get(random.nextInt(rows.size()));
      int action = random.nextInt(20);
      steps.add(row.kind + " " + row.number + ": " + action);
      if (action < 4) {
        load(row);
      } else if (action < 6) {
        edit(row);
      } else if (action < 10) {
        updateElsewhere(row);
      } else if (action < 11) {
        deleteElsewhere(row);
      } else if (!call(row, rows, random.nextBoolean(), steps)) {
        return;
      }
    }
  }

  private void load(Row row) {
    if (row.loaded == null) {
      row.loaded = find(entities, row.kind, row.number);
    }
  }

  private static void edit(Row row) {
    if (row.loaded != null) {
      row.loaded.total++;
      row.unsaved++;
    }
  }

  private void updateElsewhere(Row row) {
    if (!row.deleted) {
      elsewhere(other -> find(other, row.kind, row.number).total++);
      row.total++;
      row.changedSinceRead = row.loaded != null;
      row.versionBehind = row.loaded != null && row.kind.versioned;
    }
  }

  private void deleteElsewhere(Row row) {
    if (!row.deleted) {
      elsewhere(other -> other.remove(find(other, row.kind, row.number)));
      row.deleted = true;
    }
  }

  /** Returns whether the request can go on: a rollback detaches its entities. */
  private boolean call(Row target, List<Row> rows, boolean passEntity, List<String> steps) {
    Stock given = passEntity ? target.loaded : null;
    Ending expected = expectedEnding(target, rows, given != null);
    Throwable failure =
        catchThrowable(
            () ->
                work.locked(
                    target.number,
                    given,
                    () -> {
                      Stock stock =
                          given != null ? given : find(entities, target.kind, target.number);
                      assertThat(stock == null).isEqualTo(target.deleted);
                      if (stock != null) {
                        assertThat(stock.total).isEqualTo(target.total + target.unsaved);
                        target.loaded = stock;
                        edit(target);
                      }
                    }));
    endings.merge(expected, 1, Integer::sum);
    switch (expected) {
      case REFUSED ->
          assertThat(failure).as("%s", steps).isInstanceOf(NamedLockStaleReadException.class);
      case CONFLICT ->
          assertThat(failure).as("%s", steps).isInstanceOf(OptimisticLockingFailureException.class);
      case SAVED -> {
        assertThat(failure).as("%s", steps).isNull();
        for (Row row : rows) {
          row.total += row.unsaved;
          row.unsaved = 0;
          row.changedSinceRead = false;
        }
      }
    }
    return expected == Ending.SAVED;
  }

  private static Ending expectedEnding(Row target, List<Row> rows, boolean passed) {
    if ((passed && target.deleted)
        || rows.stream()
            .anyMatch(
                row ->
                    row.unsaved > 0
                        && (row.deleted || row.changedSinceRead || row.versionBehind))) {
      return Ending.REFUSED;
    }
    return target.versionBehind && !target.deleted ? Ending.CONFLICT : Ending.SAVED;
  }
}
