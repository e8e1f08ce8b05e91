package io.github.namedlock.internal.server;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The sessions beside the shared one. Each takes one task at a time, and keeps any lock that its
 * waits win. When there are more tasks than sessions they take turns, in order.
 *
 * <p>The monitor guards the collections and each spare's fields. It is never held during I/O.
 */
final class SpareSessions {

  private static final long IDLE_NANOS = SECONDS.toNanos(2);
  private static final long LONG_HOLD_NANOS = SECONDS.toNanos(1);
  private static final long PAUSE_AFTER_FAILURE = MILLISECONDS.toNanos(250);

  private static final class Spare {
    /** Null while it is being opened. */
    @Nullable LeasedSession session;

    @Nullable SpareTask<?> task;
    long busyAt = System.nanoTime();
    long lockedAt = busyAt;
    volatile boolean failedToOpen;

    boolean isFree() {
      return task == null && session != null && session.isValid();
    }

    boolean hasLocks() {
      return session != null && session.hasLocksInUse();
    }
  }

  private final OpenSessions sessions;
  private final LibraryThreads threads;
  private final IntSupplier limit;
  private final Set<SpareTask<?>> queued = new LinkedHashSet<>();
  private final List<Spare> spares = new ArrayList<>();
  private volatile long openNotBefore = System.nanoTime();

  SpareSessions(OpenSessions sessions, LibraryThreads threads, IntSupplier limit) {
    this.sessions = sessions;
    this.threads = threads;
    this.limit = limit;
  }

  synchronized void add(SpareTask<?> task) {
    if (task.session() == null && queued.add(task)) {
      dispatch();
    }
  }

  /** How many waits have no session. */
  synchronized int queuedWaits() {
    return (int)
        queued.stream().filter(task -> task instanceof WaitTask && !task.isCancelled()).count();
  }

  /** Whether any task has no session. */
  synchronized boolean isCrowded() {
    return queued.stream().anyMatch(task -> !task.isCancelled());
  }

  private void dispatch() {
    spares.removeIf(
        spare -> spare.failedToOpen || (spare.session != null && spare.session.isClosed()));
    for (Spare spare : spares) {
      if (spare.isFree() && !spare.hasLocks()) {
        assignNext(spare);
      }
    }
    long opening = spares.stream().filter(spare -> spare.session == null).count();
    long tasks =
        queued.stream().filter(task -> !task.isCancelled()).limit(limit.getAsInt()).count();
    while (opening < tasks && spares.size() < limit.getAsInt() && startSpare()) {
      opening++;
    }
    // Polling alone never wins against other nodes, which wait on the server. So where long holds
    // have used up the sessions, one of those waits as well.
    if (tasks > 0 && opening == 0 && spares.stream().allMatch(spare -> spare.task == null)) {
      long now = System.nanoTime();
      spares.stream()
          .filter(spare -> spare.isFree() && now - spare.lockedAt > LONG_HOLD_NANOS)
          .max(Comparator.comparingLong(spare -> now - spare.lockedAt))
          .ifPresent(this::assignNext);
    }
  }

  private void assignNext(Spare spare) {
    LeasedSession session = requireNonNull(spare.session);
    for (Iterator<SpareTask<?>> tasks = queued.iterator();
        spare.task == null && tasks.hasNext(); ) {
      SpareTask<?> next = tasks.next();
      if (next.session() == null && next.assignTo(session)) {
        spare.task = next;
      }
      tasks.remove();
    }
    if (spare.task != null) {
      session.wakeOwnThread();
    }
  }

  private boolean startSpare() {
    if (System.nanoTime() - openNotBefore < 0) {
      return false;
    }
    Spare spare = new Spare();
    // It counts as failed until its worker has started, in case an Error comes between.
    spare.failedToOpen = true;
    spares.add(spare);
    spare.failedToOpen = !threads.tryExecute(() -> openAndServe(spare));
    return !spare.failedToOpen;
  }

  /** Runs on a worker, which becomes the session's own thread. */
  private void openAndServe(Spare spare) {
    LeasedSession session;
    try {
      session = sessions.open(connection -> {});
    } catch (RuntimeException | Error e) {
      // The names are polled on the shared session meanwhile, which reports a real outage.
      synchronized (this) {
        openNotBefore = System.nanoTime() + PAUSE_AFTER_FAILURE;
        spare.failedToOpen = true;
      }
      return;
    }
    boolean more = true;
    while (more) {
      try {
        more = serve(spare, session);
      } catch (RuntimeException | Error trouble) {
        threads.report(trouble);
        session.work();
      }
    }
  }

  /** Does the spare's task if it has one, or its session's work. Returns false at the end. */
  private boolean serve(Spare spare, LeasedSession session) {
    SpareTask<?> task;
    synchronized (this) {
      spare.session = session;
      if (spare.task == null && !queued.isEmpty()) {
        dispatch();
      }
      task = spare.task;
      if (task == null && !session.isValid()) {
        return false;
      }
    }
    if (task == null) {
      session.work();
      return true;
    }
    task.takeTurn(this::isCrowded);
    synchronized (this) {
      spare.busyAt = System.nanoTime();
      if (task instanceof WaitTask wait && wait.result().join().wasGranted()) {
        spare.lockedAt = spare.busyAt;
      }
      spare.task = null;
    }
    return true;
  }

  /** Closes idle sessions, and tries again to find one for each task. */
  synchronized void tick(long now) {
    queued.removeIf(SpareTask::isCancelled);
    for (Spare spare : spares) {
      if (!spare.isFree() || spare.hasLocks()) {
        spare.busyAt = now;
      } else if (now - spare.busyAt > IDLE_NANOS) {
        requireNonNull(spare.session).close();
      }
    }
    dispatch();
  }
}
