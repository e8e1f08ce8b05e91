package io.github.namedlock.entities;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.entities.Shop.Kind;
import io.github.namedlock.entities.Shop.Shelf;
import io.github.namedlock.entities.Shop.Stock;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What locks cost a request that has loaded many entities, in statements. */
class LoopTest extends ShopTest {

  @ParameterizedTest
  @EnumSource(names = {"PLAIN", "VERSIONED"})
  void eachLockCostsOneStatementForTheType(Kind kind) {
    List<Integer> numbers = stock(kind, 300);
    node.inView(
        () -> {
          List<? extends Stock> all = query(kind, numbers.get(0));
          long statements =
              statementsOf(
                  () ->
                      all.forEach(stock -> work.locked(stock.number, stock, () -> stock.total++)));
          assertThat(statements).as("a check and an update each").isEqualTo(2 * 300);
        });
    node.inView(() -> assertThat(query(kind, numbers.get(0))).allMatch(stock -> stock.total == 1));
  }

  @ParameterizedTest
  @EnumSource
  void changesToEveryRowAndCollectionCostNoStatementForEachEntity(Kind kind) {
    List<Integer> numbers = stock(kind, 40);
    List<Integer> shelves = Stream.generate(() -> stock(kind, 1).get(0)).limit(4).toList();
    node.inView(
        () -> {
          List<? extends Stock> all = query(kind, numbers.get(0));
          assertThat(all).allMatch(stock -> stock.tags.size() == 1);
          assertThat(statementsOf(() -> work.locked(all, () -> {})))
              .as("rows and tags")
              .isEqualTo(2);
          elsewhere(
              other -> {
                for (int number : numbers) {
                  Stock stock = find(other, kind, number);
                  stock.tags.add("theirs");
                  stock.shelf = other.find(Shelf.class, shelves.get(number % 4));
                }
              });
          assertThat(statementsOf(() -> work.locked(all, () -> {})))
              .as("those, the new shelves and the new tags")
              .isEqualTo(4);
          assertThat(all)
              .allMatch(
                  stock ->
                      stock.tags.size() == 2 && stock.shelf.id == shelves.get(stock.number % 4));
        });
  }

  @Test
  void moreIdsThanFitOneStatementAreAllChecked() {
    int shelf = stock(Kind.VERSIONED, 1).get(0);
    node.jdbc()
        .update(
            """
            INSERT INTO versioned (id, version, number, total, noted, shelf_id)
            WITH RECURSIVE hundred (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM hundred WHERE n < 100)
            SELECT CONCAT(a.n, '-', b.n), 0, 0, 0, 0, ? FROM hundred a, hundred b
            """,
            shelf);
    node.inView(
        () -> {
          List<? extends Stock> all = query(Kind.VERSIONED, shelf);
          node.jdbc().update("UPDATE versioned SET total = 7 WHERE shelf_id = ?", shelf);
          assertThat(statementsOf(() -> work.locked(shelf, () -> {}))).isEqualTo(2);
          assertThat(all).hasSize(101 * 101 + 1).allMatch(stock -> stock.total == 7);
        });
  }

  @Test
  void aSessionThatHasLoadedNothingCostsNoStatementAndNeitherDoesReentry() {
    int number = stock(Kind.PLAIN, 1).get(0);
    node.inView(
        () -> {
          Runnable loadAndReenter =
              () -> {
                Stock stock = find(entities, Kind.PLAIN, number);
                work.locked(stock, () -> {});
              };
          assertThat(statementsOf(() -> work.locked(number, loadAndReenter))).isOne();
        });
  }

  @Test
  void aTransactionMayLockTheSameEntityAgain() {
    List<Integer> numbers = stock(Kind.VERSIONED, 2);
    node.inReadCommitted(
        () -> {
          for (int number : List.of(numbers.get(0), numbers.get(1), numbers.get(0))) {
            work.locked(number, number, () -> find(entities, Kind.VERSIONED, number).total++);
          }
        });
    assertThat(numbers.stream().map(number -> storedTotal(Kind.VERSIONED, number)))
        .containsExactly(2, 1);
  }
}
