package io.github.namedlock.internal.core;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.SerialExecutor;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;

/** Tells listeners what happens. Never called under the monitor, and never waits for a listener. */
public final class Events implements AutoCloseable {

  private static final BackgroundLog log = new BackgroundLog(Events.class);

  private record Subscriber(
      NamedLockListener listener, SerialExecutor thread, AtomicBoolean behind) {}

  private final List<NamedLockListener> inline = new CopyOnWriteArrayList<>();
  private final List<Subscriber> subscribers = new CopyOnWriteArrayList<>();
  private final LibraryThreads threads;

  Events(LibraryThreads threads) {
    this.threads = threads;
    threads.onTick(now -> subscribers.forEach(subscriber -> subscriber.thread().resume()));
  }

  /** Adds one of the library's own listeners, which is called on the spot and must not block. */
  public void addInline(NamedLockListener listener) {
    inline.add(listener);
  }

  /** Adds a user's listener, which is called on a thread of its own. */
  public void add(NamedLockListener listener) {
    subscribers.add(
        new Subscriber(listener, new SerialExecutor(threads::newThread), new AtomicBoolean()));
  }

  public <E> void fire(E event, BiConsumer<NamedLockListener, E> method) {
    for (NamedLockListener listener : inline) {
      call(listener, method, event);
    }
    for (Subscriber subscriber : subscribers) {
      if (!subscriber.thread().offer(() -> call(subscriber.listener(), method, event))
          && !subscriber.behind().getAndSet(true)) {
        log.warn(
            "Listener "
                + subscriber.listener().getClass().getName()
                + " is "
                + SerialExecutor.BACKLOG
                + " events behind and is missing some");
      }
    }
  }

  private static <E> void call(
      NamedLockListener listener, BiConsumer<NamedLockListener, E> method, E event) {
    try {
      method.accept(listener, event);
    } catch (RuntimeException e) {
      log.warn("Listener " + listener.getClass().getName() + " failed", e);
    }
  }

  @Override
  public void close() {
    subscribers.forEach(subscriber -> subscriber.thread().close());
  }
}
