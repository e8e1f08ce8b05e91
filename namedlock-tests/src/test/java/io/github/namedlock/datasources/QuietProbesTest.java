package io.github.namedlock.datasources;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.inParallel;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import com.alibaba.druid.pool.DruidDataSource;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import java.sql.SQLException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;

/** Some drivers and pools log every error from the server, so no probe may cause one. */
@Isolated
class QuietProbesTest extends ServerTest {
  private static final String MARIADB_ERRORS = "org.mariadb.jdbc.message.server.ErrorPacket";

  @Test
  void theMariaDbDriverLogsNothing() {
    // Version 3.5.8 logs a server's error at WARN, and 3.5.11 at DEBUG.
    Logger errors = (Logger) LoggerFactory.getLogger(MARIADB_ERRORS);
    errors.setLevel(Level.DEBUG);
    closeLater(() -> errors.setLevel(null));
    assertQuiet(
        app(Counter.class)
            .on(server, server.url(database).replace("jdbc:mysql:", "jdbc:mariadb:")));
  }

  @Test
  void druidsFiltersLogNothing() throws SQLException {
    DruidDataSource druid = new DruidDataSource();
    druid.setUrl(server.url(database));
    druid.setUsername(server.user());
    druid.setPassword(server.password());
    druid.setValidationQuery("SELECT 1");
    druid.setFilters("stat,wall,slf4j");
    assertQuiet(app(Counter.class).bean("dataSource", DruidDataSource.class, druid));
  }

  private void assertQuiet(App node) {
    outsider.createCounter();
    Logger root = (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
    ListAppender<ILoggingEvent> log = new ListAppender<>();
    log.start();
    root.addAppender(log);
    closeLater(() -> root.detachAppender(log));

    Counter counter = node.start().get(Counter.class);
    node.inTransaction(() -> counter.increment(() -> {}));
    assertThatThrownBy(
            () ->
                node.inTransaction(
                    () -> {
                      counter.read();
                      counter.increment(() -> {});
                    }))
        .isInstanceOf(NamedLockStaleReadException.class);
    if (isMariaDb()) {
      provokeDeadlock(node.locks());
    }
    assertThat(log.list).noneMatch(QuietProbesTest::isComplaint);

    assertThatThrownBy(() -> node.jdbc().execute("SELECT * FROM missing"))
        .isInstanceOf(DataAccessException.class);
    assertThat(log.list).as("a real error is logged").anyMatch(QuietProbesTest::isComplaint);
  }

  /** MySQL reports a deadlock only as an error. */
  private static void provokeDeadlock(NamedLocks locks) {
    CountDownLatch bothHold = new CountDownLatch(2);
    AtomicInteger victims = new AtomicInteger();
    inParallel(
        2,
        i ->
            locks.run(
                "n" + i,
                () -> {
                  bothHold.countDown();
                  await(bothHold);
                  if (catchThrowable(() -> locks.run("n" + (1 - i), () -> {}))
                      instanceof NamedLockDeadlockException) {
                    victims.incrementAndGet();
                  }
                }));
    assertThat(victims).hasValue(1);
  }

  private static boolean isComplaint(ILoggingEvent line) {
    return line.getLevel().isGreaterOrEqual(Level.WARN)
        || line.getLoggerName().equals(MARIADB_ERRORS);
  }
}
