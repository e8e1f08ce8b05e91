package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
public class Stock {
  private final JdbcTemplate jdbc;

  public Stock(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @Transactional
  @MysqlNamedLock("stock:#{#item}")
  public boolean reserve(long item) {
    int left = jdbc.queryForObject("SELECT quantity FROM stock WHERE item = ?", int.class, item);
    if (left > 0) {
      jdbc.update("UPDATE stock SET quantity = ? WHERE item = ?", left - 1, item);
    }
    return left > 0;
  }
}
