package io.github.namedlock.internal.leader;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.namedlock.HeldLock;
import io.github.namedlock.Leadership;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.Names;
import java.time.Duration;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * This node's part in one election. Any thread may call it. The monitor guards the changes of
 * {@code thread}.
 */
final class Candidate {

  private static final long PAUSE_MILLIS = 1000;
  private static final BackgroundLog log = new BackgroundLog(Candidate.class);

  final String name;
  private final Supplier<HeldLock> waitForLock;
  private final Leadership.Task task;

  /** The thread that stands. One that finds another here, or none, has been withdrawn and ends. */
  private volatile @Nullable Thread thread;

  /** The last thread that stood, which may still be in the task. */
  private volatile @Nullable Thread lastThread;

  private volatile long withdrawnAt;
  private volatile @Nullable HeldLock lock;

  Candidate(String name, Supplier<HeldLock> waitForLock, Leadership.Task task) {
    this.name = name;
    this.waitForLock = waitForLock;
    this.task = task;
  }

  boolean isLeader() {
    HeldLock held = lock;
    return thread != null && held != null && held.isHeld();
  }

  synchronized void stand(ThreadFactory threads) {
    if (thread == null) {
      Thread next = threads.newThread(this::standUntilWithdrawn);
      next.setName("namedlock-leader " + Names.quote(name));
      next.start();
      thread = next;
      lastThread = next;
    }
  }

  void withdraw() {
    Thread withdrawn;
    synchronized (this) {
      withdrawn = thread;
      thread = null;
      withdrawnAt = withdrawn == null ? withdrawnAt : System.nanoTime();
    }
    if (withdrawn != null) {
      withdrawn.interrupt();
    }
  }

  boolean hasEnded() {
    Thread last = lastThread;
    return last == null || !last.isAlive();
  }

  /**
   * Waits for the task to end, unless the task itself is asking. The time runs from its withdrawal.
   */
  void awaitEnd(Duration timeout) throws InterruptedException {
    Thread last = lastThread;
    if (last != null && last != Thread.currentThread()) {
      NANOSECONDS.timedJoin(last, NANOSECONDS.convert(timeout) - (System.nanoTime() - withdrawnAt));
    }
  }

  private synchronized boolean isStanding() {
    return thread == Thread.currentThread();
  }

  private void standUntilWithdrawn() {
    while (isStanding()) {
      try {
        leadOnce();
        // An interrupt that was meant for the task must not cut the pause short.
        Thread.interrupted();
        if (isStanding()) {
          Thread.sleep(PAUSE_MILLIS);
        }
      } catch (InterruptedException | Error e) {
        // It has been withdrawn, or this JVM is in too much trouble to log a failure.
        LockSupport.parkNanos(isStanding() ? MILLISECONDS.toNanos(PAUSE_MILLIS) : 0);
      }
    }
  }

  private void leadOnce() {
    try (HeldLock held = waitForLock.get()) {
      lock = held;
      if (isStanding()) {
        task.run();
      }
    } catch (InterruptedException | NamedLockLostException e) {
      // The loss of a lock has a log line of its own.
    } catch (Exception | Error e) {
      if (isStanding()) {
        log.warn("Leading " + Names.quote(name) + " failed. This node stands again in a second", e);
      }
    }
  }
}
