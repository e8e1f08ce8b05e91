package io.github.namedlock.entities;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.entities.Shop.Kind;
import io.github.namedlock.entities.Shop.Shelf;
import io.github.namedlock.entities.Shop.Stock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.dao.OptimisticLockingFailureException;

/** Each cell of the table in docs/jpa.md, for each kind of entity and way of coming by it. */
class EntityTableTest extends ShopTest {

  enum Found {
    BY_ID,
    BY_QUERY,
    BY_NAVIGATION
  }

  /** With more than one call, the cell is about the last entity of a loop. */
  record Case(Kind kind, Found found, int calls, boolean inTransaction) {}

  static List<Case> cases() {
    List<Case> cases = new ArrayList<>();
    for (Kind kind : Kind.values()) {
      for (Found found : Found.values()) {
        cases.add(new Case(kind, found, 1, false));
        cases.add(new Case(kind, found, 3, false));
        cases.add(new Case(kind, found, found == Found.BY_ID ? 1 : 3, true));
      }
    }
    return cases;
  }

  enum Row {
    UNCHANGED,
    CHANGED,
    DELETED
  }

  /**
   * What came of the last call, whose method adds one to the total.
   *
   * @param seen the total that the method saw, or null if it did not run
   * @param total the row's in the end, or null if it is gone
   */
  record Outcome(Integer seen, Throwable failure, Integer total, Integer noted) {}

  private Outcome run(Case given, boolean unsavedChange, Row row) {
    Kind kind = given.kind;
    List<Integer> numbers = stock(kind, given.calls);
    int last = numbers.get(given.calls - 1);
    Integer[] seen = {null};
    Runnable request =
        () -> {
          for (Stock stock : load(given, numbers)) {
            assertThat(stock.tags).containsExactly("new");
            if (stock.number != last) {
              work.locked(stock.number, stock, () -> stock.total++);
              continue;
            }
            stock.noted += unsavedChange ? 1 : 0;
            if (row == Row.CHANGED) {
              elsewhere(other -> find(other, kind, last).total = 10);
            } else if (row == Row.DELETED) {
              elsewhere(other -> other.remove(find(other, kind, last)));
            }
            work.locked(stock.number, stock, () -> seen[0] = stock.total++);
          }
        };
    Throwable failure =
        catchThrowable(
            given.inTransaction ? () -> node.inReadCommitted(request) : () -> node.inView(request));
    for (int earlier : numbers.subList(0, given.calls - 1)) {
      boolean rolledBack = failure != null && given.inTransaction;
      assertThat(storedTotal(kind, earlier)).as("after " + failure).isEqualTo(rolledBack ? 0 : 1);
    }
    Stock stored = stored(other -> find(other, kind, last));
    return stored == null
        ? new Outcome(seen[0], failure, null, null)
        : new Outcome(seen[0], failure, stored.total, stored.noted);
  }

  private List<? extends Stock> load(Case given, List<Integer> numbers) {
    return switch (given.found) {
      case BY_ID -> numbers.stream().map(number -> find(entities, given.kind, number)).toList();
      case BY_QUERY -> query(given.kind, numbers.get(0));
      case BY_NAVIGATION ->
          given.kind.onShelf.apply(entities.find(Shelf.class, numbers.get(0))).stream()
              .sorted(Comparator.comparingInt(stock -> stock.number))
              .toList();
    };
  }

  private void assertRefused(Outcome outcome, Case given, String reason) {
    assertThat(outcome.failure)
        .isInstanceOfSatisfying(
            NamedLockStaleReadException.class,
            refusal -> assertThat(refusal.lockName()).startsWith(database + ":stock:"))
        .hasMessageContainingAll(given.kind.type.getSimpleName() + " '", reason, "under the lock");
    assertThat(outcome.seen).isNull();
  }

  @ParameterizedTest
  @MethodSource("cases")
  void anUnchangedRowCarriesOn(Case given) {
    assertThat(run(given, false, Row.UNCHANGED)).isEqualTo(new Outcome(0, null, 1, 0));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void aChangedRowIsSeenAndAVersionStillConflicts(Case given) {
    Outcome outcome = run(given, false, Row.CHANGED);
    if (!given.kind.versioned) {
      assertThat(outcome).isEqualTo(new Outcome(10, null, 11, 0));
      return;
    }
    assertThat(outcome.failure).isInstanceOf(OptimisticLockingFailureException.class);
    assertThat(outcome.failure.getSuppressed())
        .singleElement()
        .asString()
        .contains(given.kind.type.getSimpleName(), "load the entity under the lock");
    assertThat(List.of(outcome.seen, outcome.total)).containsExactly(10, 10);
  }

  @ParameterizedTest
  @MethodSource("cases")
  void anEntityWhoseRowIsDeletedIsRefusedAsAnArgument(Case given) {
    Outcome outcome = run(given, false, Row.DELETED);
    assertRefused(outcome, given, "deleted");
    assertThat(outcome.total).isNull();
  }

  @ParameterizedTest
  @MethodSource("cases")
  void anEntityWhoseRowIsDeletedIsOtherwiseNotFoundAndALaterCallRefusesIt(Case given) {
    List<Integer> numbers = stock(given.kind, given.calls + 1);
    int gone = numbers.get(0);
    Runnable request =
        () -> {
          List<? extends Stock> all = load(given, numbers);
          elsewhere(other -> other.remove(find(other, given.kind, gone)));
          for (Stock stock : all.subList(1, all.size())) {
            work.locked(
                stock.number,
                stock,
                () -> {
                  assertThat(find(entities, given.kind, gone)).isNull();
                  stock.total++;
                });
          }
          for (Object argument : List.of(all.get(0), all, all.toArray())) {
            assertThat(catchThrowable(() -> work.locked(argument, () -> {})))
                .isInstanceOf(NamedLockStaleReadException.class);
          }
        };
    if (given.inTransaction) {
      node.inReadCommitted(request);
    } else {
      node.inView(request);
    }
    assertThat(numbers.stream().skip(1)).allMatch(number -> storedTotal(given.kind, number) == 1);
  }

  @ParameterizedTest
  @MethodSource("cases")
  void anUnsavedChangeToAnUnchangedRowIsKept(Case given) {
    assertThat(run(given, true, Row.UNCHANGED)).isEqualTo(new Outcome(0, null, 1, 1));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void anUnsavedChangeToAChangedRowIsRefused(Case given) {
    Outcome outcome = run(given, true, Row.CHANGED);
    assertRefused(outcome, given, "unsaved change");
    assertThat(List.of(outcome.total, outcome.noted)).containsExactly(10, 0);
  }

  @ParameterizedTest
  @MethodSource("cases")
  void anUnsavedChangeToADeletedRowIsRefused(Case given) {
    Outcome outcome = run(given, true, Row.DELETED);
    assertRefused(outcome, given, "unsaved change");
    assertThat(outcome.total).isNull();
  }
}
