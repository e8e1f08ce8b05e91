package io.github.namedlock.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.LockOptions;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.nio.charset.StandardCharsets;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a database of its own, and closes whatever the test opened. */
public abstract class ServerTest {
  public static final Server SHARED = Server.start();

  private final Deque<AutoCloseable> opened = new ConcurrentLinkedDeque<>();
  private final Set<String> unmatched = ConcurrentHashMap.newKeySet();
  protected Server server;
  protected String database;
  protected Outsider outsider;

  protected Server server() {
    return SHARED;
  }

  @BeforeEach
  final void createDatabase() {
    server = server();
    database = server.createDatabase();
    closeLater(() -> server.execute("DROP DATABASE " + database));
    outsider = closeLater(new Outsider(server, database));
  }

  @AfterEach
  final void closeAll() throws Exception {
    Thread.interrupted();
    while (!opened.isEmpty()) {
      opened.pop().close();
    }
    assertThat(unmatched).as("text that a relay was to rewrite, and never did").isEmpty();
  }

  protected final <T extends AutoCloseable> T closeLater(T resource) {
    opened.push(resource);
    return resource;
  }

  /** A node on this test's database, not yet started. */
  protected App app(Class<?>... beans) {
    return closeLater(
        new App(beans)
            .on(server, server.url(database))
            .with("spring.lifecycle.timeout-per-shutdown-phase=2s"));
  }

  protected final App app(Relay relay, Class<?>... beans) {
    return app(beans).on(server, server.url(database, relay));
  }

  protected final Relay relay() {
    return closeLater(new Relay(server.host(), server.port()));
  }

  /**
   * Has a relay swap text in statements for other text, padded to the same length. The test fails
   * at its end if that never happened. With no replacement {@code when} only watches, and it is
   * enough that the text was seen.
   */
  protected final void rewrite(Relay relay, String text, String replacement, BooleanSupplier when) {
    String padded = replacement + " ".repeat(text.length() - replacement.length());
    unmatched.add(text);
    relay.onRequest(
        bytes -> {
          String chunk = new String(bytes, StandardCharsets.ISO_8859_1);
          if (!chunk.contains(text)) {
            return bytes;
          }
          if (replacement.isEmpty()) {
            unmatched.remove(text);
          }
          if (!when.getAsBoolean()) {
            return bytes;
          }
          unmatched.remove(text);
          return chunk.replace(text, padded).getBytes(StandardCharsets.ISO_8859_1);
        });
  }

  /** Has the server fail a statement when it gets to this expression. */
  protected final void failOn(Relay relay, String expression, BooleanSupplier when) {
    rewrite(relay, expression, "(~0+SIGN(RAND()+1))", when);
  }

  /** Takes a lock on another thread, and keeps it until the result is closed. */
  protected final Holder hold(App node, String name) {
    return closeLater(new Holder(node.locks(), name, LockOptions.defaults()));
  }

  protected final boolean isMariaDb() {
    return server.version().contains("MariaDB");
  }
}
