package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
public class Transfers {
  private final JdbcTemplate jdbc;

  public Transfers(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @Transactional
  @MysqlNamedLock(
      value = {"account:#{#from}", "account:#{#to}"},
      timeout = "2s")
  public void transfer(int from, int to, int cents) {
    jdbc.update("UPDATE account SET total = total - ? WHERE id = ?", cents, from);
    jdbc.update("UPDATE account SET total = total + ? WHERE id = ?", cents, to);
  }
}
