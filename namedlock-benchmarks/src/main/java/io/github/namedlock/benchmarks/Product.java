package io.github.namedlock.benchmarks;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariDataSource;
import io.github.namedlock.LockMode;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.autoconfigure.NamedLockAutoConfiguration;
import io.github.namedlock.autoconfigure.NamedLockExtrasAutoConfiguration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

/** An application with the starter and, unless it is given others, default settings. */
final class Product implements AutoCloseable {

  /** The locked methods. */
  @EnableTransactionManagement(proxyTargetClass = true)
  static class Work {
    @MysqlNamedLock("k:#{#key}")
    void locked(long key, Runnable body) {
      body.run();
    }

    @MysqlNamedLock(value = "permits", permits = "4")
    void withPermit(Runnable body) {
      body.run();
    }

    @MysqlNamedLock(value = "prices", mode = LockMode.READ)
    void read(Runnable body) {
      body.run();
    }

    @MysqlNamedLock(value = "prices", mode = LockMode.WRITE)
    void write(Runnable body) {
      body.run();
    }

    @Transactional
    @MysqlNamedLock("k:#{#key}")
    void lockedTransaction(long key, Runnable body) {
      body.run();
    }

    @Transactional
    void transaction(Runnable body) {
      body.run();
    }

    @MysqlNamedLock("k:#{#keys}")
    void several(List<String> keys) {}

    @MysqlNamedLock("k:#{#key}")
    CompletableFuture<Long> future(long key, CompletableFuture<Long> result) {
      return result;
    }

    @MysqlNamedLock("k:#{#key}")
    Mono<Long> mono(long key) {
      return Mono.just(key);
    }
  }

  final AnnotationConfigApplicationContext context;
  final Work work;
  final NamedLocks locks;
  final JdbcTemplate jdbc;

  Product(String url, int poolSize) {
    this(url, poolSize, Map.of());
  }

  Product(String url, int poolSize, Map<String, Object> properties) {
    context = unstarted(url, poolSize);
    context
        .getEnvironment()
        .getPropertySources()
        .addLast(new MapPropertySource("benchmark", properties));
    context.refresh();
    work = context.getBean(Work.class);
    locks = context.getBean(NamedLocks.class);
    jdbc = new JdbcTemplate(context.getBean(DataSource.class));
  }

  static AnnotationConfigApplicationContext unstarted(String url, int poolSize) {
    AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
    context.registerBean(HikariDataSource.class, () -> Stage.pool(url, poolSize));
    context.registerBean(
        DataSourceTransactionManager.class,
        () -> new DataSourceTransactionManager(context.getBean(DataSource.class)));
    context.register(
        Work.class, NamedLockAutoConfiguration.class, NamedLockExtrasAutoConfiguration.class);
    return context;
  }

  /** How many other sessions the server has on this database. */
  static int sessions() {
    try (HikariDataSource pool = Stage.pool(Stage.get("url"), 1)) {
      String sql = "SELECT COUNT(*) - 1 FROM information_schema.PROCESSLIST WHERE DB = DATABASE()";
      return requireNonNull(new JdbcTemplate(pool).queryForObject(sql, Integer.class));
    }
  }

  @Override
  public void close() {
    context.close();
  }
}
