package io.github.namedlock.internal.server;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A session as seen by code that keeps helper names on it. */
public interface HelperSession {
  long id();

  /** Whether an answered statement took this name and none has released it. */
  boolean holds(String name);

  /** Queues commands, which take effect in the order queued. Never blocks. */
  CompletableFuture<Void> submit(List<LockCommand> commands);

  /**
   * Has the queued commands sent.
   *
   * @param maySend whether the calling thread can afford to send them itself
   */
  void flush(boolean maySend);

  /** Sends what is queued and waits, whatever interrupts, until the request is answered. */
  default void await(CompletableFuture<Void> request) {
    flush(true);
    Futures.join(request);
  }

  default void call(List<LockCommand> commands) {
    await(submit(commands));
  }
}
