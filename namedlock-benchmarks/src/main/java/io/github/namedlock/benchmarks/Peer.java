package io.github.namedlock.benchmarks;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import org.redisson.api.RedissonClient;
import org.springframework.integration.jdbc.lock.DefaultLockRepository;
import org.springframework.integration.jdbc.lock.JdbcLockRegistry;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;

/** A way to lock, set up as its own documentation advises. */
public enum Peer {
  NAMEDLOCK("namedlock") {
    @Override
    Node start(int threads) {
      Product product = new Product(Stage.get("url"), threads);
      return new Node(product.work::locked, product::close);
    }
  },

  PLAIN("plain `GET_LOCK`") {
    @Override
    Node start(int threads) {
      HikariDataSource pool = Stage.pool(Stage.get("peers"), threads);
      return new Node((key, body) -> plain(pool, key, connection -> body.run()), pool::close);
    }
  },

  REDISSON("Redisson") {
    @Override
    Node start(int threads) {
      RedissonClient client = Stage.redisson();
      return new Node((key, body) -> under(client.getLock("k:" + key), body), client::shutdown);
    }
  },

  SHEDLOCK("ShedLock") {
    @Override
    Node start(int threads) {
      HikariDataSource pool = Stage.pool(Stage.get("peers"), threads);
      LockProvider provider =
          new JdbcTemplateLockProvider(
              JdbcTemplateLockProvider.Configuration.builder()
                  .withJdbcTemplate(new JdbcTemplate(pool))
                  .usingDbTime()
                  .build());
      return new Node((key, body) -> shedLock(provider, key, body), pool::close);
    }
  },

  INTEGRATION("`JdbcLockRegistry`") {
    @Override
    Node start(int threads) {
      HikariDataSource pool = Stage.pool(Stage.get("peers"), threads);
      DefaultLockRepository repository = new DefaultLockRepository(pool);
      repository.setTransactionManager(new DataSourceTransactionManager(pool));
      repository.afterPropertiesSet();
      repository.afterSingletonsInstantiated();
      JdbcLockRegistry registry = new JdbcLockRegistry(repository);
      return new Node((key, body) -> under(registry.obtain("k:" + key), body), pool::close);
    }
  };

  interface Locking {
    void locked(long key, Runnable body);
  }

  /** One application instance. */
  record Node(Locking locking, Runnable stop) {}

  final String title;

  Peer(String title) {
    this.title = title;
  }

  /** Starts a node with a connection for each thread, if it needs them. */
  abstract Node start(int threads);

  static void under(Lock lock, Runnable body) {
    lock.lock();
    try {
      body.run();
    } finally {
      lock.unlock();
    }
  }

  /** ShedLock never waits, so a caller that must have the lock asks again each millisecond. */
  private static void shedLock(LockProvider provider, long key, Runnable body) {
    Supplier<Optional<SimpleLock>> attempt =
        () ->
            provider.lock(
                new LockConfiguration(
                    Instant.now(), "k:" + key, Duration.ofSeconds(30), Duration.ZERO));
    Optional<SimpleLock> lock = attempt.get();
    while (lock.isEmpty()) {
      LockSupport.parkNanos(1_000_000);
      lock = attempt.get();
    }
    try {
      body.run();
    } finally {
      lock.get().unlock();
    }
  }

  /** Work under a plain lock, which is given the connection that has it. */
  interface PlainWork {
    void run(Connection connection) throws SQLException;
  }

  static void plain(DataSource pool, long key, PlainWork body) {
    try (Connection connection = pool.getConnection()) {
      expectOne(connection, "SELECT GET_LOCK(?, 60)", key);
      try {
        body.run(connection);
      } finally {
        expectOne(connection, "SELECT RELEASE_LOCK(?)", key);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private static void expectOne(Connection connection, String sql, long key) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setString(1, "k:" + key);
      try (ResultSet row = statement.executeQuery()) {
        if (!row.next() || row.getInt(1) != 1) {
          throw new IllegalStateException(sql + " did not give 1");
        }
      }
    }
  }
}
