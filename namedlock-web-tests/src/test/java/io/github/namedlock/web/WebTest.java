package io.github.namedlock.web;

import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.springframework.scheduling.support.CronTrigger;

/** Gives each test a database of its own, and closes whatever the test opened. */
abstract class WebTest {
  static final Server SERVER = Server.start();

  /** For jobs that are only run by hand. */
  static final CronTrigger RARELY = new CronTrigger("0 0 0 29 2 MON");

  static final CronTrigger EACH_SECOND = new CronTrigger("* * * * * *");

  final String database = SERVER.createDatabase();
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();

  @AfterEach
  final void closeAll() throws Exception {
    while (!opened.isEmpty()) {
      opened.pop().close();
    }
    SERVER.execute("DROP DATABASE " + database);
  }

  final <T extends AutoCloseable> T closeLater(T resource) {
    opened.push(resource);
    return resource;
  }

  /** Those for this test's database, and then these. */
  final List<String> settings(String... more) {
    List<String> all = new ArrayList<>();
    all.add("spring.datasource.url=" + SERVER.url(database));
    all.add("spring.datasource.username=" + SERVER.user());
    all.add("spring.datasource.password=" + SERVER.password());
    all.addAll(List.of(more));
    return all;
  }

  final WebNode node(String... more) {
    return closeLater(new WebNode(settings(more)));
  }

  final Relay relay() {
    return closeLater(new Relay(SERVER.host(), SERVER.port()));
  }

  final String through(Relay relay) {
    return "spring.datasource.url=" + SERVER.url(database, relay);
  }

  static void breakOff(Relay relay) {
    relay.set(Relay.Mode.REFUSE);
    relay.cut();
  }

  /** Takes a lock on a plain connection, and keeps it until the test ends. */
  final void holdOutside(String name) throws SQLException {
    Connection connection = closeLater(SERVER.connect());
    try (PreparedStatement take = connection.prepareStatement("DO GET_LOCK(?, 30)")) {
      take.setString(1, database + ":" + name);
      take.execute();
    }
  }

  static void eventually(ThrowingRunnable assertion) {
    Awaitility.await()
        .dontCatchUncaughtExceptions()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .atMost(Duration.ofSeconds(40))
        .untilAsserted(assertion);
  }
}
