package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.internal.server.LockName;
import java.util.List;
import java.util.OptionalLong;

/**
 * One name that somebody on this node holds or wants: its holders, its waiters, and the one request
 * at a time that goes to the server for all of them. There is a subclass for each {@link LockKind}.
 * The {@code LockTable}'s monitor guards it.
 *
 * <p>Nothing tells a queue what has happened. {@link #advance} looks at the state and does what
 * that calls for, and each change takes effect in one write. So it may be called at any time, and
 * after an {@link Error} in the middle the next call carries on.
 */
abstract class LockQueue {

  /**
   * The longest that local waiters pass a lock among themselves before other nodes get their turn.
   */
  static final long STRETCH_NANOS = MILLISECONDS.toNanos(20);

  final LockName name;
  final LockKind kind;
  final WaitingLine line = new WaitingLine();

  LockQueue(LockName name, LockKind kind) {
    this.name = name;
    this.kind = kind;
  }

  /**
   * {@code poll} is true at a tick and at its {@link #nextPoll}. It then has it look for what no
   * wait on the server will tell.
   */
  abstract void advance(Step step, boolean poll);

  /** From when it wants to poll, by {@link System#nanoTime}, if the next tick is too late. */
  OptionalLong nextPoll() {
    return OptionalLong.empty();
  }

  /** The holds that have not ended. */
  abstract List<LocalHold> holds();

  /** The holds whose release is on its way. */
  abstract List<LocalHold> releasedHolds();

  /** Whether it has nothing left to do, and can be forgotten. */
  abstract boolean isIdle();
}
