package io.github.namedlock.benchmarks;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Where the servers are, as {@link Report} tells the JVMs that it starts. */
final class Stage {
  private Stage() {}

  static String get(String key) {
    return requireNonNull(System.getProperty("stage." + key), key);
  }

  static HikariDataSource pool(String url, int size) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setUsername(get("user"));
    pool.setPassword(get("password"));
    pool.setMaximumPoolSize(size);
    return pool;
  }

  /** The arguments for another JVM on the same stage. */
  static List<String> childArguments(Class<?> main, String argument) {
    List<String> arguments =
        new ArrayList<>(ManagementFactory.getRuntimeMXBean().getInputArguments());
    arguments.addAll(
        List.of("-cp", System.getProperty("java.class.path"), main.getName(), argument));
    return arguments;
  }

  /** Tells how many statements the server has been sent so far, by anyone. */
  static LongSupplier statementCounter() {
    JdbcTemplate jdbc =
        new JdbcTemplate(
            new SingleConnectionDataSource(get("peers"), get("user"), get("password"), true));
    // Connecting takes time, which must not fall into a measurement.
    jdbc.execute("DO 0");
    return () ->
        jdbc.queryForObject("SHOW GLOBAL STATUS LIKE 'Questions'", (row, number) -> row.getLong(2));
  }

  static RedissonClient redisson() {
    Config config = new Config();
    config.useSingleServer().setAddress(get("redis"));
    return Redisson.create(config);
  }

  /** Sets each peer's remark in the row that is being measured. */
  static void writeNotes(List<String> notes) {
    try {
      Files.write(Path.of(get("notes")), notes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
