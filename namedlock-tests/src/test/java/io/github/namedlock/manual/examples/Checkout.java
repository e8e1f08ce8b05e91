package io.github.namedlock.manual.examples;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
public class Checkout {
  private final JdbcTemplate jdbc;
  private final Stock stock;

  public Checkout(JdbcTemplate jdbc, Stock stock) {
    this.jdbc = jdbc;
    this.stock = stock;
  }

  @Transactional
  public void placeOrder(long item) {
    jdbc.queryForList("SELECT price FROM stock WHERE item = ?", item); // fixes the snapshot
    stock.reserve(item); // refused
  }
}
