package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.locks.LockSupport;

/** Something that blocks on the server, done in turns on a session that holds no user's lock. */
public abstract sealed class Errand permits ServerWait, DeadlockProbe {

  /** What is left after a turn. */
  enum Turn {
    /** The errand wants another turn, unless it is cancelled. */
    AGAIN,
    /** The errand is over. */
    DONE,
    /** The errand is over, and the session now holds a user's lock. */
    SESSION_TAKEN
  }

  final SpareSessions spares;
  private volatile boolean cancelled;

  Errand(SpareSessions spares) {
    this.spares = spares;
  }

  /** Gives the errand no further turn. One in progress still ends. Never blocks. */
  public final void cancel() {
    cancelled = true;
    spares.forget(this);
  }

  final void resume() {
    cancelled = false;
  }

  final boolean isCancelled() {
    return cancelled;
  }

  /** Whether the errand should make way for others. */
  final boolean isCrowded() {
    return spares.isCrowded();
  }

  /** Takes a turn of a few seconds at most, on a worker thread. */
  abstract Turn turn(LeasedSession channel);

  /** Called now and then while there is no session for the errand. */
  void poll() {}

  static void pause(long millis) {
    LockSupport.parkNanos(MILLISECONDS.toNanos(millis));
  }
}
