package io.github.namedlock.autoconfigure;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.jobs.JobRegistry;
import io.github.namedlock.internal.jobs.ServerJobNode;
import io.github.namedlock.internal.leader.Leaders;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.mysql.MysqlConnector;
import io.github.namedlock.internal.mysql.MysqlTables;
import io.github.namedlock.internal.observe.LockLog;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.ServerSettings;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.tables.MemoryTables;
import io.github.namedlock.internal.tables.OptionalTables;
import io.github.namedlock.internal.tx.CommitFence;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.internal.tx.TransactionTracker;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationContextAware;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/**
 * This application's part in the cluster: the engine and what is built on it, and their shutdown.
 * It starts no thread and opens no connection until a lock or a locked job needs one.
 */
final class Node implements SmartLifecycle, DisposableBean, ApplicationContextAware {
  static final String BEAN_NAME = "namedLockNode";

  /** Stops after the web server, the executors and the application's own lifecycle beans. */
  private static final int PHASE = Integer.MIN_VALUE + 1000;

  final LockEngine engine;
  final Locker locker;
  final JobRegistry jobs;
  final CommitFence fence;

  private final OptionalTables tables;
  private final Duration shutdownTimeout;
  private @Nullable ConfigurableApplicationContext context;
  private volatile boolean running;
  private volatile boolean reconnect;
  private volatile Duration shutdownTimeLeft;

  /** {@code migrate} has the application's database migrations run. */
  Node(
      NamedLockProperties properties,
      LockConnection.Factory sessions,
      Environment environment,
      TransactionTracker tracker,
      Runnable migrate) {
    String application = environment.getProperty("spring.application.name", "application");
    Supplier<String> name =
        SingletonSupplier.of(
                () -> application + "@" + hostName() + "/" + ProcessHandle.current().pid())
            ::obtain;
    engine =
        new LockEngine(
            new ServerSettings(
                sessions, new Lease(properties.lease()), properties.maxConnections(), name),
            properties.maxWaiters(),
            new LibraryThreads());
    engine.events().addInline(new LockLog());
    shutdownTimeout =
        org.springframework.boot.context.properties.bind.Binder.get(environment)
            .bind("spring.lifecycle.timeout-per-shutdown-phase", Duration.class)
            .orElse(Duration.ofSeconds(30));
    shutdownTimeLeft = shutdownTimeout;
    tables = tables(properties.tables(), sessions, migrate);
    fence = new CommitFence(engine, tracker);
    locker =
        new Locker(
            engine,
            new Locker.Defaults(properties.timeout(), properties.allowStaleReads()),
            tracker,
            fence,
            new Leaders(engine.threads(), shutdownTimeout),
            tables);
    jobs =
        ServerJobNode.newRegistry(
            locker, name, tables, properties.jobs().claim(), properties.jobs().keepHistory());
  }

  private OptionalTables tables(
      NamedLockProperties.TableMode mode, LockConnection.Factory sessions, Runnable migrate) {
    if (mode == NamedLockProperties.TableMode.NONE) {
      return OptionalTables.NONE;
    }
    LockClient client = engine.client();
    return new OptionalTables(
        sessions instanceof MysqlConnector connector
            ? new MysqlTables(
                connector, client, engine.threads(), mode == NamedLockProperties.TableMode.CREATE)
            : MemoryTables.JVM,
        migrate,
        () -> {
          Futures.join(client.connect());
          return requireNonNull(client.spelling());
        });
  }

  private static String hostName() {
    try {
      String name = System.getenv("HOSTNAME");
      return name != null ? name : InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException e) {
      return "unknown";
    }
  }

  /** Stops start-up if the server can never give locks. One that is merely down has been logged. */
  void checkServer(Method lockedMethod) {
    stopIfRefused(
        () -> Futures.join(engine.client().connect()),
        (problem, fix) -> new InvalidLockException(lockedMethod, problem, fix));
  }

  /** The same for the tables, which this creates if it is to. */
  void checkTables() {
    if (tables.areOn()) {
      stopIfRefused(
          tables.afterMigrations()::check,
          (problem, fix) ->
              new InvalidLockException("namedlock.tables cannot work: " + problem + ".", fix));
    }
  }

  private static void stopIfRefused(
      Runnable check, BiFunction<String, String, InvalidLockException> stop) {
    try {
      check.run();
    } catch (SessionFailure failure) {
      if (failure.kind() == SessionFailure.Kind.REFUSED) {
        String[] problemAndFix = failure.reason().split("\\. ", 2);
        throw stop.apply(problemAndFix[0], problemAndFix[problemAndFix.length - 1] + ".");
      }
    }
  }

  @Override
  public int getPhase() {
    return PHASE;
  }

  @Override
  public boolean isRunning() {
    return running;
  }

  @Override
  public void start() {
    running = true;
    shutdownTimeLeft = shutdownTimeout;
    if (reconnect) {
      reconnect = false;
      engine.client().connect();
    }
    jobs.resumeClaiming();
  }

  @Override
  public void setApplicationContext(ApplicationContext context) {
    this.context = (ConfigurableApplicationContext) context;
  }

  /**
   * A context that is only stopped, as for a checkpoint, keeps no connection. One that is closing
   * refuses nothing yet, because beans may still use locks while they are destroyed.
   */
  @Override
  public void stop() {
    if (requireNonNull(context).isClosed()) {
      shutdownTimeLeft = awaitWork(shutdownTimeout);
    } else {
      try {
        finishWork(shutdownTimeout);
      } finally {
        reconnect = engine.disconnect();
        tables.disconnect();
      }
    }
    running = false;
  }

  @Override
  public void destroy() {
    finishWork(shutdownTimeLeft);
    engine.close();
    tables.disconnect();
  }

  private void finishWork(Duration timeout) {
    jobs.stopClaiming();
    engine.turnAwayWaiters();
    awaitWork(timeout);
    jobs.awaitMarkersSeen();
  }

  /** Returns how much of the time is left. */
  private Duration awaitWork(Duration timeout) {
    long started = System.nanoTime();
    Supplier<Duration> left =
        () ->
            Collections.max(
                List.of(Duration.ZERO, timeout.minusNanos(System.nanoTime() - started)));
    engine.awaitRunningWork(timeout);
    jobs.awaitRuns(left.get());
    return left.get();
  }
}
