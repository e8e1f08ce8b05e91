package io.github.namedlock.autoconfigure;

import io.github.namedlock.internal.core.Events;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.jobs.Jobs;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.observe.LockLog;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.tx.CommitFence;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.internal.tx.TransactionTracker;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/**
 * This application's part in the cluster: the engine and what is built on it, and their shutdown.
 * It starts no thread and opens no connection until a lock or a locked job needs one.
 */
final class Node implements SmartLifecycle, DisposableBean {
  static final String BEAN_NAME = "namedLockNode";

  /** Stops after the web server, the executors and the application's own lifecycle beans. */
  private static final int PHASE = Integer.MIN_VALUE + 1000;

  final LockEngine engine;
  final Locker locker;
  final Jobs jobs;
  final CommitFence fence;

  private final Duration shutdownTimeout;
  private volatile boolean running;
  private volatile Duration shutdownTimeLeft;

  Node(
      NamedLockProperties properties,
      LockConnection.Factory sessions,
      Environment environment,
      TransactionTracker tracker) {
    LibraryThreads threads = new LibraryThreads();
    Events events = new Events(threads::newThread);
    events.addInline(new LockLog());
    String application = environment.getProperty("spring.application.name", "application");
    Supplier<String> name =
        SingletonSupplier.of(
                () -> application + "@" + hostName() + "/" + ProcessHandle.current().pid())
            ::obtain;
    engine =
        new LockEngine(
            new LockClient.Settings(
                sessions, new Lease(properties.lease()), properties.maxConnections(), name),
            properties.maxWaiters(),
            threads,
            events);
    fence = new CommitFence(engine, tracker);
    locker =
        new Locker(
            engine,
            new Locker.Defaults(properties.timeout(), properties.allowStaleReads()),
            tracker,
            fence);
    jobs = new Jobs(engine);
    shutdownTimeout =
        org.springframework.boot.context.properties.bind.Binder.get(environment)
            .bind("spring.lifecycle.timeout-per-shutdown-phase", Duration.class)
            .orElse(Duration.ofSeconds(30));
    shutdownTimeLeft = shutdownTimeout;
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
    try {
      engine.sessions().connect().join();
    } catch (CompletionException e) {
      SessionFailure failure = SessionFailure.of(e);
      if (failure.kind() == SessionFailure.Kind.REFUSED) {
        String[] problemAndFix = failure.reason().split("\\. ", 2);
        throw new InvalidLockException(
            lockedMethod, problemAndFix[0], problemAndFix[problemAndFix.length - 1] + ".");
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
  }

  /** Refuses nothing yet: beans may still take locks while they are destroyed. */
  @Override
  public void stop() {
    long started = System.nanoTime();
    engine.awaitRunningWork(shutdownTimeout);
    shutdownTimeLeft =
        Collections.max(
            List.of(Duration.ZERO, shutdownTimeout.minusNanos(System.nanoTime() - started)));
    running = false;
  }

  @Override
  public void destroy() {
    engine.turnAwayWaiters();
    engine.awaitRunningWork(shutdownTimeLeft);
    jobs.awaitMarkersSeen();
    engine.close();
  }
}
