package io.github.namedlock.internal.server;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** One turn of a few seconds on a spare session, for something that blocks on the server. */
public abstract class SpareTask<T extends @Nullable Object> {

  private final CompletableFuture<T> result = new CompletableFuture<>();
  private volatile @Nullable LeasedSession session;
  private volatile boolean cancelled;

  /** Completes after the turn, if there is one. */
  public final CompletableFuture<T> result() {
    return result;
  }

  /** The session that it has been given, if any. */
  public final @Nullable LeasedSession session() {
    return session;
  }

  /** Returns true if it will have no turn. One that has begun still ends with a result. */
  public final synchronized boolean cancel() {
    cancelled = true;
    return session == null;
  }

  boolean isCancelled() {
    return cancelled;
  }

  /** Returns false if it has been cancelled first. */
  final synchronized boolean assignTo(LeasedSession spare) {
    if (!isCancelled()) {
      session = spare;
    }
    return session == spare;
  }

  final void takeTurn(BooleanSupplier crowded) {
    if (!result.isDone()) {
      result.complete(run(requireNonNull(session), crowded));
    }
  }

  /**
   * Runs on the session's own thread, and again if it throws.
   *
   * @param crowded whether other tasks are waiting for a session
   */
  abstract T run(LeasedSession spare, BooleanSupplier crowded);
}
