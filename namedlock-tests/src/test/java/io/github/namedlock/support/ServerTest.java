package io.github.namedlock.support;

import io.github.namedlock.LockOptions;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.TransactionTemplate;

/** Gives each test a database of its own, and closes whatever the test opened. */
public abstract class ServerTest {
  public static final Server SHARED = Server.start();

  private final Deque<AutoCloseable> opened = new ConcurrentLinkedDeque<>();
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

  /** Has a relay swap text in statements. The test fails at its end if that never happened. */
  protected final void rewrite(Relay relay, String text, String replacement, BooleanSupplier when) {
    // It is closed last, so that its failure leaves nothing else open.
    opened.addLast(
        new Rewrite(relay, Pattern.quote(text), Matcher.quoteReplacement(replacement), when));
  }

  /** Runs work before a relay passes on each statement with this text, which must come up. */
  protected final void onStatement(Relay relay, String text, Runnable work) {
    rewrite(
        relay,
        text,
        text,
        () -> {
          work.run();
          return true;
        });
  }

  /** Has the server fail a statement when it gets to this expression. */
  protected final void failOn(Relay relay, String expression, BooleanSupplier when) {
    rewrite(relay, expression, "(~0+SIGN(RAND()+1))", when);
  }

  /** Has a template's manager run work between the fence and the commit of every transaction. */
  protected static void beforeEachCommit(TransactionTemplate template, Runnable work) {
    ((ConfigurableTransactionManager) template.getTransactionManager())
        .addListener(
            new TransactionExecutionListener() {
              @Override
              public void beforeCommit(TransactionExecution transaction) {
                work.run();
              }
            });
  }

  /** Takes a lock on another thread, and keeps it until the result is closed. */
  protected final Holder hold(App node, String name) {
    return hold(node, name, LockOptions.defaults());
  }

  protected final Holder hold(App node, String name, LockOptions options) {
    return closeLater(new Holder(node.locks(), name, options));
  }

  protected final boolean isMariaDb() {
    return server.version().contains("MariaDB");
  }
}
