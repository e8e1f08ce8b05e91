package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.LibraryThreads;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Tells listeners what happens. Never called under the monitor. */
public final class Events implements AutoCloseable {
  private static final BackgroundLog log = new BackgroundLog(Events.class);
  private static final int BACKLOG = 10_000;

  private record Subscriber(NamedLockListener listener, @Nullable ExecutorService thread) {}

  private final List<Subscriber> subscribers = new CopyOnWriteArrayList<>();
  private final ThreadFactory threads;

  public Events(ThreadFactory threads) {
    this.threads = threads;
  }

  /** Adds one of the library's own listeners, which is called on the spot. */
  public void addInline(NamedLockListener listener) {
    subscribers.add(new Subscriber(listener, null));
  }

  /** Adds a user's listener, which is called on a thread of its own. */
  public void add(NamedLockListener listener) {
    AtomicBoolean reported = new AtomicBoolean();
    ThreadPoolExecutor thread =
        new ThreadPoolExecutor(
            1,
            1,
            0,
            SECONDS,
            new LinkedBlockingQueue<>(BACKLOG),
            threads,
            (event, full) -> {
              if (!full.isShutdown() && reported.compareAndSet(false, true)) {
                log.warn(
                    "Listener "
                        + listener.getClass().getName()
                        + " is "
                        + BACKLOG
                        + " events behind and is missing some");
              }
            });
    subscribers.add(new Subscriber(listener, thread));
  }

  public <E> void fire(E event, BiConsumer<NamedLockListener, E> method) {
    for (Subscriber subscriber : subscribers) {
      if (subscriber.thread() == null) {
        call(subscriber.listener(), method, event);
      } else {
        subscriber.thread().execute(() -> call(subscriber.listener(), method, event));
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
    for (Subscriber subscriber : subscribers) {
      if (subscriber.thread() != null) {
        LibraryThreads.finish(subscriber.thread());
      }
    }
  }
}
