package io.github.namedlock.sample;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

/** How many of one item are in stock. */
@Entity
@Table(name = "stock")
public class Item {
  @Id private long item;
  private int available;

  protected Item() {}

  public long id() {
    return item;
  }

  /** Says whether there was one left. */
  public boolean takeOne() {
    if (available == 0) {
      return false;
    }
    available--;
    return true;
  }
}
