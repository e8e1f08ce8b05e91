package io.github.namedlock.engine;

import io.github.namedlock.session.LockName;
import java.util.HashMap;
import java.util.Map;

/** What one thread holds. Guarded by the monitor. */
final class Owner {
  final Thread thread = Thread.currentThread();
  final Map<LockName, Hold> holds = new HashMap<>(4);

  private int interruptRequests;
  private boolean interruptIsOurs;

  void interrupt() {
    interruptRequests++;
    if (!thread.isInterrupted()) {
      interruptIsOurs = true;
      thread.interrupt();
    }
  }

  /** Clears the flag, unless someone else set it or an enclosing call still wants it. */
  void withdrawInterrupt() {
    if (--interruptRequests == 0) {
      if (interruptIsOurs && thread == Thread.currentThread()) {
        Thread.interrupted();
      }
      interruptIsOurs = false;
    }
  }
}
