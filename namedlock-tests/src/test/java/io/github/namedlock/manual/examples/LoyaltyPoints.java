package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.event.TransactionalEventListener;

@Component
public class LoyaltyPoints {
  public record OrderPlaced(int account) {}

  private final JdbcTemplate jdbc;

  public LoyaltyPoints(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @TransactionalEventListener
  @Transactional(propagation = Propagation.REQUIRES_NEW)
  @MysqlNamedLock("account:#{#order.account}")
  public void award(OrderPlaced order) {
    jdbc.update("UPDATE account SET total = total + 1 WHERE id = ?", order.account());
  }
}
