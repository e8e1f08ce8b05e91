package io.github.namedlock.internal.core;

import io.github.namedlock.internal.server.LockName;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * What one thread holds. The engine's monitor guards the map. This object's own orders an interrupt
 * and its withdrawal, because {@link Thread#interrupt()} can block on the thread's file I/O.
 */
final class ThreadLocks {
  final Thread thread = Thread.currentThread();
  final Map<LockName, LocalHold> holds = new HashMap<>(4);

  private final AtomicInteger interruptRequests = new AtomicInteger();
  private boolean interruptIsOurs;

  /** Returns what delivers the interrupt, unless it has been withdrawn by then. That may block. */
  Runnable requestInterrupt() {
    interruptRequests.incrementAndGet();
    return this::deliverInterrupt;
  }

  private synchronized void deliverInterrupt() {
    if (interruptRequests.get() > 0 && !thread.isInterrupted()) {
      interruptIsOurs = true;
      thread.interrupt();
    }
  }

  /** Clears the flag, unless someone else set it or an enclosing call still wants it. */
  void withdrawInterrupt() {
    if (interruptRequests.decrementAndGet() == 0) {
      synchronized (this) {
        if (interruptIsOurs && thread == Thread.currentThread()) {
          Thread.interrupted();
        }
        interruptIsOurs = false;
      }
    }
  }
}
