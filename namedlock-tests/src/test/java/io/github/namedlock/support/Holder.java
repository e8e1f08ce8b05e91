package io.github.namedlock.support;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLocks;
import java.util.concurrent.CountDownLatch;

/** A thread inside a locked block. It notes an interrupt, and stays inside until it is closed. */
public final class Holder implements AutoCloseable {
  public final CountDownLatch interrupted = latch();
  public final Waits.Task<Object> task;
  public volatile HeldLock lock;
  public volatile long interruptedAt;
  private final CountDownLatch leave = latch();

  public Holder(NamedLocks locks, String name, LockOptions options) {
    CountDownLatch inside = latch();
    task =
        inThread(
            () -> {
              try (HeldLock held = locks.acquire(name, options)) {
                lock = held;
                inside.countDown();
                stay();
              }
            });
    await(inside);
  }

  private void stay() {
    while (leave.getCount() > 0) {
      try {
        leave.await();
      } catch (InterruptedException e) {
        interruptedAt = System.nanoTime();
        interrupted.countDown();
      }
    }
  }

  /** Leaves the block, and returns what that threw or null. */
  public Throwable leave() {
    leave.countDown();
    return task.failure();
  }

  @Override
  public void close() {
    leave();
  }
}
