package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Shows the server that a thread with some locks waits for another. The server sees sessions, not
 * threads, so the probe holds a shadow name for each lock that the thread has and waits for the
 * shadow of the one it wants. A cycle of threads becomes a cycle of probes, which the server finds.
 */
final class DeadlockProbe extends Errand {
  private static final long TURN_NANOS = SECONDS.toNanos(2);

  private final List<LockName> held;
  private final LockName wanted;
  private final Runnable onDeadlock;

  DeadlockProbe(SpareSessions spares, List<LockName> held, LockName wanted, Runnable onDeadlock) {
    super(spares);
    this.held = held;
    this.wanted = wanted;
    this.onDeadlock = onDeadlock;
  }

  @Override
  Turn turn(LeasedSession channel) {
    List<String> shadows = held.stream().map(LockName::shadow).toList();
    long started = System.nanoTime();
    boolean deadlock = false;
    try {
      while (!deadlock
          && !isCancelled()
          && !(isCrowded() && System.nanoTime() - started > TURN_NANOS)) {
        if (!takeMissing(channel, shadows)) {
          // Another probe may have a shadow for an instant. A wait without it would show no cycle.
          pause(10);
          takeMissing(channel, shadows);
        }
        deadlock = waitIsInCycle(channel);
        if (deadlock) {
          // Probes that close a cycle in the same instant are all told. Asked in turn, only one is.
          pause(ThreadLocalRandom.current().nextInt(10, 250));
          deadlock = waitIsInCycle(channel);
        }
      }
    } catch (SessionFailure failure) {
      // The next turn starts afresh.
    }
    try {
      channel.call(shadows.stream().map(LockCommand::release).toList());
    } catch (SessionFailure failure) {
      // The channel has finished the releases, or ended the session.
    }
    if (deadlock) {
      onDeadlock.run();
      return Turn.DONE;
    }
    pause(10);
    return Turn.AGAIN;
  }

  private static boolean takeMissing(LeasedSession channel, List<String> shadows) {
    channel.call(
        shadows.stream().filter(shadow -> !channel.holds(shadow)).map(LockCommand::take).toList());
    return shadows.stream().allMatch(channel::holds);
  }

  private boolean waitIsInCycle(LeasedSession channel) {
    LockCommand wait = LockCommand.waitFor(wanted.shadow(), 1);
    try {
      channel.call(List.of(wait, LockCommand.release(wanted.shadow())));
    } catch (SessionFailure failure) {
      if (failure.kind() == SessionFailure.Kind.DEADLOCK) {
        return true;
      }
      throw failure;
    }
    if (wait.granted()) {
      pause(100);
    }
    return false;
  }
}
