package io.github.namedlock.internal.server;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One turn of a few seconds on a spare session, for something that blocks on the server. Its
 * monitor guards the choice between a turn and none.
 */
public abstract class SpareTask<T extends @Nullable Object> {

  private final CompletableFuture<T> result = new CompletableFuture<>();
  private volatile @Nullable LeasedSession session;

  /** Completes after the turn, if there is one. */
  public final CompletableFuture<T> result() {
    return result;
  }

  /** The session that it has been given, if any. */
  public final @Nullable LeasedSession session() {
    return session;
  }

  /** Whether nobody wants it any more, so that it gets no turn. Once true, always true. */
  abstract boolean isCancelled();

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
