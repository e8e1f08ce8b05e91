package io.github.namedlock.sample;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Reservations of one item wait for each other, and those of different items do not. */
@RestController
public class Stock {
  private final JdbcTemplate jdbc;

  Stock(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @PostMapping("/stock/{item}/reservations")
  @Transactional
  @MysqlNamedLock("stock:#{#item}")
  public boolean reserve(@PathVariable long item) {
    int available = available(item);
    if (available > 0) {
      jdbc.update("UPDATE stock SET available = ? WHERE item = ?", available - 1, item);
    }
    return available > 0;
  }

  private int available(long item) {
    return jdbc
        .query("SELECT available FROM stock WHERE item = ?", (row, number) -> row.getInt(1), item)
        .stream()
        .findFirst()
        .orElse(0);
  }
}
