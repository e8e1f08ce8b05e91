package io.github.namedlock.sample;

import io.github.namedlock.MysqlNamedLock;
import jakarta.persistence.EntityManager;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * Reservations of one item wait for each other, and those of different items do not. One that waits
 * in vain is answered with HTTP 409.
 */
@RestController
public class Stock {
  private final EntityManager entities;

  Stock(EntityManager entities) {
    this.entities = entities;
  }

  @PostMapping("/stock/{id}/reservations")
  @Transactional
  @MysqlNamedLock("stock:#{#id}")
  public boolean reserve(@PathVariable long id) {
    Item item = entities.find(Item.class, id);
    return item != null && item.takeOne();
  }
}
