package io.github.namedlock.internal.core;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One caller's place in one name's queue. It changes under the monitor, and is read without. */
final class Waiter {

  final LockUser user;
  final LockRequest.Lock lock;
  final long deadline;

  /** Whether its thread is in the middle of work under another lock. */
  final boolean holdsOtherLocks;

  /** Completes soon after it has a hold or a refusal. */
  final CompletableFuture<Void> wakeUp = new CompletableFuture<>();

  /** When its caller began to wait. */
  long since = System.nanoTime();

  volatile boolean queued;

  /** 0 until its time is up. Then the number of the first try that is sent after that moment. */
  volatile long firstTryAfterDeadline;

  volatile @Nullable LocalHold hold;
  volatile @Nullable Refusal refusal;

  Waiter(LockUser user, LockRequest.Lock lock, long deadline, boolean holdsOtherLocks) {
    this.user = user;
    this.lock = lock;
    this.deadline = deadline;
    this.holdsOtherLocks = holdsOtherLocks;
  }

  boolean isWaiting() {
    return hold == null && refusal == null && !user.ended;
  }

  boolean isOverdue() {
    return firstTryAfterDeadline != 0;
  }

  /**
   * Whether it is overdue only because its call tries several names at once without waiting. After
   * a refusal, that call waits for this name alone.
   */
  boolean isFirstTry() {
    return isOverdue() && deadline - System.nanoTime() > 0;
  }

  void refuse(Refusal why, Step step) {
    if (isWaiting()) {
      refusal = why;
      wake(step);
    }
  }

  void wake(Step step) {
    step.later(() -> wakeUp.complete(null));
  }
}
