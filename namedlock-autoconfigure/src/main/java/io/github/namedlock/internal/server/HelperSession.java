package io.github.namedlock.internal.server;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** A session as seen by code that keeps helper names on it. */
public interface HelperSession {
  long id();

  /** Whether an answered statement took this name and none has released it. */
  boolean holds(String name);

  /** Queues ops, which take effect in the order queued. Never blocks. */
  CompletableFuture<Void> submit(List<LockCommand> ops);

  /**
   * Has the queued ops sent.
   *
   * @param here whether the calling thread can afford to send them itself
   */
  void flush(boolean here);

  /** Sends what is queued and waits, whatever interrupts, until the request is answered. */
  default void await(CompletableFuture<Void> request) {
    flush(true);
    try {
      request.join();
    } catch (CompletionException e) {
      throw SessionFailure.of(e);
    }
  }

  default void call(List<LockCommand> ops) {
    await(submit(ops));
  }
}
