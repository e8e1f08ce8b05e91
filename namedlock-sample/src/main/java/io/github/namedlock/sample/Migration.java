package io.github.namedlock.sample;

import io.github.namedlock.MysqlNamedLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/** Nodes that start together queue here. The first does the work, and the others find it done. */
@Component
public class Migration {
  private static final Logger log = LoggerFactory.getLogger(Migration.class);

  private final JdbcTemplate jdbc;

  Migration(JdbcTemplate jdbc) {
    this.jdbc = jdbc;
  }

  @MysqlNamedLock(value = "migration", timeout = "10m")
  public void migrate() {
    jdbc.execute("CREATE TABLE IF NOT EXISTS migration (version INT)");
    if (!jdbc.queryForList("SELECT version FROM migration").isEmpty()) {
      log.info("found the migration already done");
      return;
    }
    // Each step can be repeated, in case a node dies half-way.
    jdbc.batchUpdate(
        "CREATE TABLE IF NOT EXISTS subscriber (address VARCHAR(100) PRIMARY KEY)",
        "CREATE TABLE IF NOT EXISTS mail (subject VARCHAR(100), address VARCHAR(100), node"
            + " VARCHAR(100), issued_at BIGINT)",
        "CREATE TABLE IF NOT EXISTS invoice (address VARCHAR(100), issued_at BIGINT)",
        "CREATE TABLE IF NOT EXISTS stock (item BIGINT PRIMARY KEY, available INT NOT NULL)",
        "INSERT IGNORE INTO subscriber VALUES ('reader@example.com')",
        "INSERT IGNORE INTO stock VALUES (1, 20), (2, 20)",
        "INSERT INTO migration VALUES (1)");
    log.info("ran the migration");
  }
}
