package io.github.namedlock.support;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** Read-modify-write work, which loses updates unless its lock does its job. */
public class Counter {
  private final JdbcTemplate jdbc;

  public Counter(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @Transactional
  @MysqlNamedLock(value = "counter", timeout = "60")
  public void increment(Runnable midway) {
    add(midway);
  }

  @Transactional(propagation = Propagation.REQUIRES_NEW)
  @MysqlNamedLock("counter")
  public void incrementApart() {
    add(() -> {});
  }

  @Transactional
  @MysqlNamedLock(value = "counter", allowStaleReads = true)
  public void incrementOnStaleRows() {
    add(() -> {});
  }

  @Transactional
  @MysqlNamedLock(value = "counter", interruptOnLoss = false)
  public void incrementUndisturbed(Runnable midway) {
    add(midway);
  }

  private void add(Runnable midway) {
    int total = read();
    midway.run();
    jdbc.update("UPDATE counter SET total = ? WHERE id = 1", total + 1);
  }

  public int read() {
    return jdbc.queryForObject("SELECT total FROM counter WHERE id = 1", Integer.class);
  }
}
