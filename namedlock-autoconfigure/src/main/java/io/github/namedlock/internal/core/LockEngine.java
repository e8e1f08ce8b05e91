package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.LockOptions;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.SessionFailure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The locks of one node. */
public final class LockEngine implements AutoCloseable {
  private static final Refusal SHUT_DOWN = Refusal.unavailable(SessionFailure.shutDown());

  /**
   * A name that is held or awaited on this node.
   *
   * @param thread the holder's thread, if the work has one
   * @param age how long it has been held here, or null if it is only awaited
   */
  public record LockState(
      String name, @Nullable String thread, @Nullable Duration age, int waiters, boolean lost) {}

  private final LibraryThreads threads;
  private final LockTable queues;
  private final ThreadLocal<ThreadLocks> owners = new ThreadLocal<>();
  private boolean closing;

  public LockEngine(
      LockClient.Settings settings, int maxWaiters, LibraryThreads threads, Events events) {
    this.threads = threads;
    queues = new LockTable(settings, maxWaiters, threads, events);
  }

  public LockClient sessions() {
    return queues.sessions;
  }

  public Events events() {
    return queues.events;
  }

  public LibraryThreads threads() {
    return threads;
  }

  /** Starts the clock on a request, which must name a lock. */
  public Attempt attempt(LockRequest request) {
    return new Attempt(this, queues, request);
  }

  /** A section with no locks, for a call whose collection of names is empty. */
  public LockScope nothing(LockOptions options) {
    synchronized (queues.monitor) {
      return new LockScope(queues, List.of(), options, false);
    }
  }

  ThreadLocks owner() {
    ThreadLocks owner = owners.get();
    if (owner == null) {
      owner = new ThreadLocks();
      owners.set(owner);
    }
    return owner;
  }

  /** Called inside a step. */
  void admit(Acquisition acquisition) {
    acquisition.start();
    if (closing) {
      turnAway(acquisition);
    }
  }

  /** Work that is running under a lock may still take the others it needs. */
  private static void turnAway(Acquisition acquisition) {
    if (acquisition.owner == null || acquisition.owner.holds.isEmpty()) {
      acquisition.abandon(SHUT_DOWN);
    }
  }

  /** Makes the current thread the owner of a section that has none. */
  public void attach(LockScope section) {
    ThreadLocks owner = owner();
    synchronized (queues.monitor) {
      if (!section.isClosed()) {
        section.attach(owner);
      }
    }
  }

  /** The current thread's locks, in the order of their names. */
  public List<LocalHold> held() {
    ThreadLocks owner = owners.get();
    if (owner == null) {
      return List.of();
    }
    List<LocalHold> holds;
    synchronized (queues.monitor) {
      holds = new ArrayList<>(owner.holds.values());
    }
    holds.sort(Comparator.comparing(LocalHold::name));
    return holds;
  }

  /** Whether the current thread has a lock. */
  public boolean holdsAny() {
    ThreadLocks owner = owners.get();
    if (owner == null) {
      return false;
    }
    synchronized (queues.monitor) {
      return !owner.holds.isEmpty();
    }
  }

  public List<LockState> snapshot() {
    long now = System.nanoTime();
    List<LockState> states = new ArrayList<>();
    synchronized (queues.monitor) {
      for (Entry entry : queues.entries()) {
        LocalHold hold = entry.holder;
        if (hold != null || !entry.waiters.isEmpty()) {
          states.add(
              new LockState(
                  entry.name.onServer(),
                  hold == null || hold.owner == null ? null : hold.owner.thread.getName(),
                  hold == null ? null : Duration.ofNanos(now - hold.takenAt),
                  entry.waiters.size(),
                  hold != null && hold.isLost()));
        }
      }
    }
    return states;
  }

  /** Waits until the work that is running under a lock now has ended, or the time is up. */
  public void awaitRunningWork(Duration timeout) {
    long deadline = System.nanoTime() + Deadlines.nanos(timeout);
    List<LocalHold> holds;
    synchronized (queues.monitor) {
      holds =
          new ArrayList<>(
              queues.entries().stream()
                  .map(entry -> entry.holder)
                  .filter(Objects::nonNull)
                  .toList());
    }
    while (!Thread.currentThread().isInterrupted() && deadline - System.nanoTime() > 0) {
      synchronized (queues.monitor) {
        holds.removeIf(hold -> !isAtWork(hold));
      }
      if (holds.isEmpty()) {
        return;
      }
      LockSupport.parkNanos(MILLISECONDS.toNanos(10));
    }
  }

  /** A lock that lingers, or that the closing thread or a dead one has, will not end by itself. */
  private static boolean isAtWork(LocalHold hold) {
    if (hold.sections.isEmpty()) {
      return !hold.released.isDone() && hold.keepUntil - System.nanoTime() < 0;
    }
    return hold.owner == null
        || (hold.owner.thread.isAlive() && hold.owner.thread != Thread.currentThread());
  }

  /** Fails the waiters that hold no lock, now and from now on. */
  public void turnAwayWaiters() {
    queues.monitor.step(
        () -> {
          closing = true;
          waiting().forEach(LockEngine::turnAway);
        });
  }

  private List<Acquisition> waiting() {
    return queues.entries().stream()
        .flatMap(entry -> entry.waiters.stream())
        .map(claim -> claim.acquisition)
        .toList();
  }

  /** Fails all waiters, takes the locks from their holders, and ends every session and thread. */
  @Override
  public void close() {
    queues.monitor.step(
        () -> {
          closing = true;
          waiting().forEach(acquisition -> acquisition.abandon(SHUT_DOWN));
        });
    queues.sessions.close();
    threads.close();
    queues.events.close();
  }
}
