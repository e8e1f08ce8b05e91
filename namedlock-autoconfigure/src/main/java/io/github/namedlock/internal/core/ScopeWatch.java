package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.Names;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * Looks after the started scopes at each tick: stops work whose lock is lost or whose time is up,
 * and finds locks that nobody will close. Only the timer calls it.
 */
final class ScopeWatch {

  /** Long enough for a thread to hand its lock to another that closes it at once. */
  private static final long DEAD_THREAD_GRACE_NANOS = SECONDS.toNanos(2);

  private static final BackgroundLog log = new BackgroundLog(ScopeWatch.class);

  final Chain<LockScope> watched = new Chain<>();
  private final LibraryThreads threads;
  private final long leaseNanos;

  ScopeWatch(LibraryThreads threads, Lease lease) {
    leaseNanos = lease.duration().toNanos();
    this.threads = threads;
  }

  /**
   * It needs neither memory nor a worker.
   *
   * @param preferWorker false while this JVM is in trouble, when a worker may be slow or die
   */
  void interruptHolders(long now, boolean preferWorker) {
    for (Chain.Link<LockScope> link = watched.first; link != null; link = link.next) {
      LockScope scope = link.value;
      if (!scope.interruptSent
          && scope.owner != null
          && mustStop(scope, now)
          && !(preferWorker && threads.tryExecute(scope.interrupt))) {
        scope.interrupt.run();
      }
    }
  }

  private static boolean mustStop(LockScope scope, long now) {
    Duration limit = scope.options.interruptAfter();
    return !scope.user.ended
        && ((scope.options.interruptOnLoss() && scope.firstLost() != null)
            || (!limit.isZero() && now - scope.startedAt >= Deadlines.nanos(limit)));
  }

  /** Everything but the interrupts. */
  void tick(long now) {
    for (Chain.Link<LockScope> link = watched.first; link != null; link = link.next) {
      LockScope scope = link.value;
      ThreadLocks owner = scope.owner;
      if (!scope.user.ended) {
        abortIfDue(scope, now);
        watchThread(scope, now);
        continue;
      }
      if (owner != null) {
        owner.forget(scope.user);
      }
      watched.remove(link);
    }
  }

  private void abortIfDue(LockScope scope, long now) {
    Consumer<NamedLockException> handler = scope.onAbort;
    if (handler == null || !mustStop(scope, now)) {
      return;
    }
    LocalHold lost = scope.options.interruptOnLoss() ? scope.firstLost() : null;
    NamedLockException why =
        lost != null
            ? lost.lostException("The work was cancelled.")
            : new NamedLockException(
                "The work under lock "
                    + Names.quote(scope.name())
                    + " was cancelled after its interruptAfter of "
                    + scope.options.interruptAfter()
                    + ".",
                null,
                scope.holds().isEmpty() ? null : scope.holds().get(0).name().onServer());
    threads.execute(() -> handler.accept(why));
    scope.onAbort = null;
  }

  private void watchThread(LockScope scope, long now) {
    Thread thread = scope.user.thread;
    HandleWatch handle = scope.handleWatch;
    if (scope.holds().isEmpty()) {
      return;
    }
    if (thread == null) {
      scope.threadSeenAt = now;
      // An Error can cost a publisher the signal that its locks have been granted.
      if (now - scope.startedAt > leaseNanos && scope.abandonIfNeverAttached()) {
        log.warn(
            "Lock "
                + scope.holds().get(0).name()
                + " has been freed, because the publisher that it was granted to did not start"
                + " within namedlock.lease");
      }
    } else if (thread.isAlive()) {
      scope.threadSeenAt = now;
      String sign = handle == null ? null : handle.newSignOfNeglect(thread, now);
      if (sign != null && !scope.user.ended) {
        warn(
            scope,
            thread,
            "still has lock %s, but "
                + sign
                + ". Later tasks on that thread re-enter it, and all others wait");
      }
    } else if (now - scope.threadSeenAt > DEAD_THREAD_GRACE_NANOS) {
      warn(scope, thread, "ended without closing lock %s, which has been freed");
      scope.holds().forEach(hold -> hold.revoke("the thread that took it ended"));
      scope.abandon();
    }
  }

  private static void warn(LockScope scope, Thread thread, String what) {
    HandleWatch handle = scope.handleWatch;
    log.warn(
        "Thread "
            + Names.quote(thread.getName())
            + " "
            + what.formatted(scope.holds().get(0).name())
            + ". Take a HeldLock in a try-with-resources statement",
        handle == null ? null : handle.takenAt);
  }
}
