package io.github.namedlock.benchmarks;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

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

  /** Adds a remark to the row that is being measured. */
  static void note(String text) {
    try {
      Files.writeString(Path.of(get("notes")), text, StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
