package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.SharedSession;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.internal.tables.OptionalTables;
import io.github.namedlock.internal.tx.Locker;
import java.time.Duration;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A real node, as its jobs see it. */
public final class ServerJobNode implements JobNode {

  private final LockEngine engine;
  private final SharedSession markerSession;
  private final Supplier<String> name;

  private ServerJobNode(Locker locker, Supplier<String> name) {

    this.name = name;
    engine = locker.engine();
    markerSession = engine.client().markerSession();
  }

  /** A registry for a node's jobs, which the node's timer keeps going. */
  public static JobRegistry newRegistry(
      Locker locker,
      Supplier<String> name,
      OptionalTables tables,
      boolean claims,
      Duration keepHistory) {
    ServerJobNode node = new ServerJobNode(locker, name);
    JobRegistry registry = new JobRegistry(node, tables, claims);
    RunWatch watch = tables.areOn() ? new RunWatch(registry, keepHistory) : null;
    locker.reserved().setSplit(registry.splitNames);
    node.engine
        .threads()
        .onTick(
            now -> {
              registry.retryWaitingRuns();
              LeasedSession session = node.session();
              if (session != null && session.isHeartbeatDue(now)) {
                registry.look(session);
                if (watch != null) {
                  watch.heartbeat(session);
                }
              }
              if (watch != null) {
                watch.tick(now);
              }
            });
    return registry;
  }

  @Override
  public String name() {
    return name.get();
  }

  @Override
  public void connect() {
    engine.client().connect();
    markerSession.connect();
  }

  @Override
  public @Nullable LeasedSession session() {
    return markerSession.current();
  }

  @Override
  public Duration sessionAge() {
    LeasedSession session = session();
    return session == null ? Duration.ZERO : session.age();
  }

  @Override
  public Spelling spelling() {
    return requireNonNull(markerSession.spelling());
  }

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  public void execute(Runnable work) {
    engine.threads().execute(work);
  }

  @Override
  public <E> void fire(E event, BiConsumer<NamedLockListener, E> method) {
    engine.events().fire(event, method);
  }
}
