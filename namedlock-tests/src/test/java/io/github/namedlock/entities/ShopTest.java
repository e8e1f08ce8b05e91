package io.github.namedlock.entities;

import io.github.namedlock.entities.Shop.Kind;
import io.github.namedlock.entities.Shop.Shelf;
import io.github.namedlock.entities.Shop.Stock;
import jakarta.persistence.EntityManager;
import java.util.List;
import java.util.stream.IntStream;
import org.springframework.beans.BeanUtils;

/** Tests on the {@link Shop}. Each stocks a shelf of its own, so none has to clean up. */
abstract class ShopTest extends JpaTest {
  private int lastNumber;

  @Override
  Class<?> model() {
    return Shop.class;
  }

  /** Returns the numbers of the new entities. The first is also the id of their shelf. */
  final List<Integer> stock(Kind kind, int count) {
    List<Integer> numbers = IntStream.range(0, count).mapToObj(i -> ++lastNumber).toList();
    elsewhere(
        other -> {
          Shelf shelf = new Shelf();
          shelf.id = numbers.get(0);
          other.persist(shelf);
          for (int number : numbers) {
            Stock stock = BeanUtils.instantiateClass(kind.type);
            stock.identify(kind.id.apply(number));
            stock.number = number;
            stock.shelf = shelf;
            if (count < 100) {
              stock.tags.add("new");
            }
            other.persist(stock);
          }
        });
    return numbers;
  }

  static Stock find(EntityManager manager, Kind kind, int number) {
    return manager.find(kind.type, kind.id.apply(number));
  }

  final List<? extends Stock> query(Kind kind, int shelf) {
    return entities
        .createQuery(
            "from " + kind.type.getSimpleName() + " where shelf.id = :shelf order by number",
            kind.type)
        .setParameter("shelf", shelf)
        .getResultList();
  }

  /** Null if the row is gone. */
  final Integer storedTotal(Kind kind, int number) {
    Stock stock = stored(other -> find(other, kind, number));
    return stock == null ? null : stock.total;
  }
}
