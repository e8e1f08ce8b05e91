package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;

/**
 * Shows the server that a thread with some locks waits for another. The server sees sessions, not
 * threads, so the probe holds a shadow name for each lock that the thread has and waits for the
 * shadow of the one it wants. A cycle of threads becomes a cycle of probes, which the server finds.
 * The result says whether it found one.
 */
public final class DeadlockProbe extends SpareTask<Boolean> {

  private static final long TURN_NANOS = SECONDS.toNanos(2);

  private final List<LockName> held;
  private final LockName wanted;
  private final BooleanSupplier waiting;

  /** {@code waiting} says whether the thread still waits. */
  public DeadlockProbe(List<LockName> held, LockName wanted, BooleanSupplier waiting) {
    this.waiting = waiting;
    this.held = held;
    this.wanted = wanted;
  }

  @Override
  boolean isCancelled() {
    return !waiting.getAsBoolean();
  }

  @Override
  Boolean run(LeasedSession spare, BooleanSupplier crowded) {
    List<String> shadows = held.stream().map(LockName::shadow).toList();
    long started = System.nanoTime();
    boolean deadlock = false;
    try {
      while (!deadlock
          && !isCancelled()
          && !(crowded.getAsBoolean() && System.nanoTime() - started > TURN_NANOS)) {
        if (!takeMissing(spare, shadows)) {
          // Another probe may have a shadow for an instant. A wait without it would show no cycle.
          Futures.sleep(10);
          takeMissing(spare, shadows);
        }
        if (waitIsInCycle(spare)) {
          // Probes that close a cycle in the same instant are all told. Asked in turn, only one is.
          Futures.sleep(ThreadLocalRandom.current().nextInt(10, 250));
          deadlock = waitIsInCycle(spare);
        }
      }
    } catch (SessionFailure failure) {
      // The next probe starts afresh.
      Futures.sleep(10);
    }
    try {
      spare.call(shadows.stream().map(LockCommand::release).toList());
    } catch (SessionFailure failure) {
      // The session has ended, and its names with it.
    }
    return deadlock;
  }

  private static boolean takeMissing(LeasedSession spare, List<String> shadows) {
    spare.call(
        shadows.stream().filter(shadow -> !spare.holds(shadow)).map(LockCommand::take).toList());
    return shadows.stream().allMatch(spare::holds);
  }

  private boolean waitIsInCycle(LeasedSession spare) {
    LockCommand probe = LockCommand.probe(wanted.shadow());
    try {
      spare.call(List.of(probe));
    } catch (SessionFailure failure) {
      if (failure.kind() == SessionFailure.Kind.DEADLOCK) {
        return true;
      }
      throw failure;
    }
    if (probe.answer() == 1) {
      // The lock's holder is not waiting, or has no probe yet.
      Futures.sleep(100);
    }
    return false;
  }
}
