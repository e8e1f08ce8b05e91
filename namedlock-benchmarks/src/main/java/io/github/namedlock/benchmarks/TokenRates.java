package io.github.namedlock.benchmarks;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import org.redisson.api.RFencedLock;
import org.redisson.api.RedissonClient;

/** Taking a lock and drawing its fencing token. */
final class TokenRates {

  private TokenRates() {}

  public static void main(String[] arguments) {
    List<RedissonClient> clients = List.of(Stage.redisson(), Stage.redisson());
    Map<String, Object> tables = Map.of("namedlock.tables", "create");
    try (Product first = new Product(Stage.get("url"), 1, tables);
        Product second = new Product(Stage.get("url"), 1, tables);
        HikariDataSource pool = Stage.pool(Stage.get("url"), 32)) {
      List<Product> nodes = List.of(first, second);
      SideBySide.printHeader("plain `GET_LOCK` and `UPDATE`", "Redisson");
      for (boolean oneKey : List.of(false, true)) {
        SideBySide.compare(
            oneKey ? "lock and token, one key" : "lock and token, own keys",
            thread -> {
              Product node = nodes.get(thread % 2);
              node.work.locked(oneKey ? 0 : thread, node.locks::token);
            },
            thread -> Peer.plain(pool, oneKey ? 0 : thread, TokenRates::drawByHand),
            thread -> {
              RFencedLock lock =
                  clients.get(thread % 2).getFencedLock("fenced:" + (oneKey ? 0 : thread));
              lock.lockAndGetToken();
              lock.unlock();
            });
      }
    } finally {
      clients.forEach(RedissonClient::shutdown);
    }
  }

  /** On the connection that has the lock, so it needs no confirmation. */
  private static void drawByHand(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.executeUpdate(
          "UPDATE namedlock_token SET last_token=LAST_INSERT_ID(last_token+1) WHERE id=1",
          Statement.RETURN_GENERATED_KEYS);
      try (ResultSet token = statement.getGeneratedKeys()) {
        if (!token.next()) {
          throw new IllegalStateException("No token was drawn");
        }
      }
    }
  }
}
