package io.github.namedlock.entities;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.springframework.core.NestedExceptionUtils.getMostSpecificCause;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.entities.Shop.Kind;
import io.github.namedlock.entities.Shop.Plain;
import io.github.namedlock.entities.Shop.Shelf;
import io.github.namedlock.entities.Shop.Stock;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** What a request can do after a lock has found the row of one of its entities deleted. */
class DeletedRowTest extends ShopTest {

  private void afterDeletion(Consumer<Stock> beforehand, Consumer<Stock> request) {
    int number = stock(Kind.PLAIN, 1).get(0);
    node.inView(
        () -> {
          Stock stock = find(entities, Kind.PLAIN, number);
          beforehand.accept(stock);
          elsewhere(other -> other.remove(find(other, Kind.PLAIN, number)));
          work.locked(number, () -> {});
          request.accept(stock);
        });
  }

  @Test
  void anEditFailsWithOrWithoutALock() {
    List<Consumer<Stock>> edits =
        List.of(
            stock -> work.locked(null, () -> stock.total++),
            stock -> work.locked(null, () -> stock.tags.add("late")),
            stock -> node.inTransaction(() -> stock.total++));
    for (Consumer<Stock> edit : edits) {
      afterDeletion(
          stock -> assertThat(stock.tags).hasSize(1),
          stock ->
              assertThat(getMostSpecificCause(catchThrowable(() -> edit.accept(stock))))
                  .isInstanceOf(NamedLockStaleReadException.class)
                  .hasMessageContainingAll("unsaved change", "deleted"));
    }
  }

  @Test
  void aMergeDoesNotBringTheRowBack() {
    afterDeletion(
        stock -> {},
        stock -> {
          work.locked(null, () -> entities.merge(stock));
          assertThat(storedTotal(Kind.PLAIN, stock.number)).isNull();
        });
  }

  @Test
  void itsLazyCollectionsAreEmpty() {
    afterDeletion(stock -> {}, stock -> assertThat(stock.tags).isEmpty());
  }

  @Test
  void itsParentCanBeRemoved() {
    afterDeletion(
        stock -> assertThat(entities.find(Shelf.class, stock.number)).isNotNull(),
        stock -> {
          work.locked(null, () -> entities.remove(entities.find(Shelf.class, stock.number)));
          Shelf stored = stored(other -> other.find(Shelf.class, stock.number));
          assertThat(stored).isNull();
        });
  }

  @Test
  void aNewRowWithItsIdIsAnotherEntity() {
    afterDeletion(
        stock -> assertThat(stock.tags).hasSize(1),
        stock -> {
          Plain again = new Plain();
          again.id = stock.number;
          again.tags.add("again");
          elsewhere(other -> other.persist(again));
          work.locked(null, () -> find(entities, Kind.PLAIN, stock.number).total++);
          assertThat(find(entities, Kind.PLAIN, stock.number).tags).containsExactly("again");
          assertThat(storedTotal(Kind.PLAIN, stock.number)).isOne();
        });
  }
}
