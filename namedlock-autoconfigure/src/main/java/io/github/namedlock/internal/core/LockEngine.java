package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.DeadlockProbe;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.ServerSettings;
import java.lang.invoke.MethodHandles;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The locks of one node: where a call starts, what the timer watches, and the shutdown. */
public final class LockEngine implements AutoCloseable {

  /**
   * A name that is held or awaited on this node.
   *
   * @param mode how it is held, or else how the first waiter wants it
   * @param holders how many have it on this node
   * @param thread the thread of the holder that has had it longest, if that work has one
   * @param age how long that holder has had it, or null if it is only awaited
   * @param waited how long the first waiter has waited, or null if there is none
   */
  public record LockState(
      String name,
      String label,
      LockMode mode,
      int permits,
      int holders,
      @Nullable String thread,
      @Nullable Duration age,
      int waiters,
      @Nullable Duration waited,
      boolean lost) {}

  private final LibraryThreads threads;
  private final Events events;
  private final LockClient client;
  private final LockTable table;
  private final ScopeWatch scopes;
  private final Set<AsyncAcquisition> pending = ConcurrentHashMap.newKeySet();
  private final ThreadLocal<ThreadLocks> owners = new ThreadLocal<>();

  public LockEngine(ServerSettings settings, int maxWaiters, LibraryThreads threads) {
    this.threads = threads;
    scopes = new ScopeWatch(threads, settings.lease());
    // Added before the client's tasks and so run after them, when a lost session is known.
    threads.onTick(scopes::tick);
    threads.onTick(this::tickQueues);
    threads.onTick(now -> scopes.interruptHolders(now, true));
    threads.onTrouble(() -> scopes.interruptHolders(System.nanoTime(), false));
    events = new Events(threads);
    client = new LockClient(settings.beforeEachConnect(LockEngine::initialiseInAdvance), threads);
    table = new LockTable(client, events, maxWaiters);
  }

  /**
   * A class whose initialiser meets a full heap or stack is broken for good. These are first needed
   * late, and perhaps just then. A node that never connects needs none of them.
   */
  private static void initialiseInAdvance() {
    List<Class<?>> types =
        List.of(
            Refusal.class,
            LockKind.class,
            Gate.class,
            WaitingLine.class,
            Slots.class,
            RefusedCall.class,
            HandleWatch.class,
            DeadlockProbe.class,
            Futures.class);
    try {
      for (Class<?> type : types) {
        for (Class<?> member : type.getNestMembers()) {
          MethodHandles.lookup().ensureInitialized(member);
        }
      }
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  public LockClient client() {
    return client;
  }

  public Events events() {
    return events;
  }

  public LibraryThreads threads() {
    return threads;
  }

  /** Starts the clock on a request of the current thread's, which must name a lock. */
  public Acquisition acquisition(LockRequest request) {
    return acquisition(request, owner());
  }

  /** The same for work that belongs to no thread. {@link #start} sets it going. */
  public Acquisition detachedAcquisition(LockRequest request) {
    return acquisition(request, null);
  }

  private Acquisition acquisition(LockRequest request, @Nullable ThreadLocks owner) {
    return new Acquisition(
        request,
        new LockScope(table, scopes.watched, request.options(), false),
        owner,
        table,
        client,
        events);
  }

  /** {@code outcome} is as for {@link AsyncAcquisition}. */
  public AsyncAcquisition start(Acquisition detached, Consumer<@Nullable RefusedCall> outcome) {
    AsyncAcquisition async = new AsyncAcquisition(detached, outcome);
    async.resume();
    if (!async.isFinished()) {
      pending.add(async);
    }
    return async;
  }

  /** A scope with no locks, for a call whose collection of names is empty. */
  public LockScope emptyScope(LockOptions options) {
    LockScope scope = new LockScope(table, scopes.watched, options, false);
    if (!options.interruptAfter().isZero()) {
      threads.startTimer();
      scope.start(List.of());
    }
    return scope;
  }

  private ThreadLocks owner() {
    ThreadLocks owner = owners.get();
    if (owner == null) {
      owner = new ThreadLocks();
      owners.set(owner);
    }
    return owner;
  }

  /** Makes the current thread the owner of a scope that has none. */
  public void attach(LockScope scope) {
    scope.attach(owner());
  }

  /** The current thread's locks, in the order of their names. */
  public List<LocalHold> held() {
    ThreadLocks owner = owners.get();
    return owner == null ? List.of() : owner.holds();
  }

  /** Whether the current thread has a lock. */
  public boolean holdsAny() {
    ThreadLocks owner = owners.get();
    return owner != null && owner.holdsAny();
  }

  private void tickQueues(long now) {
    table.tick();
    pending.forEach(AsyncAcquisition::resume);
    pending.removeIf(AsyncAcquisition::isFinished);
  }

  public List<LockState> snapshot() {
    return table.read(LockEngine::state);
  }

  private static List<LockState> state(LockQueue queue) {
    List<LocalHold> holds = queue.holds();
    LocalHold oldest =
        holds.stream().min((a, b) -> Long.signum(a.takenAt - b.takenAt)).orElse(null);
    Waiter first = queue.line.first();
    if (oldest == null && first == null) {
      return List.of();
    }
    LockRequest.Lock lock = oldest != null ? oldest.lock : requireNonNull(first).lock;
    Thread thread = oldest == null ? null : oldest.thread();
    return List.of(
        new LockState(
            queue.name.onServer(),
            lock.label(),
            lock.options().mode(),
            queue.kind.permits(),
            holds.size(),
            thread == null ? null : thread.getName(),
            oldest == null ? null : Duration.ofNanos(System.nanoTime() - oldest.takenAt),
            (int) queue.line.stream().count(),
            first == null ? null : Duration.ofNanos(System.nanoTime() - first.since),
            LocalHold.firstLost(holds) != null));
  }

  /** Waits until the work that is running under a lock now has ended, or the time is up. */
  public void awaitRunningWork(Duration timeout) {
    long deadline = System.nanoTime() + Deadlines.nanos(timeout);
    List<LocalHold> holds = table.read(LockQueue::holds);
    holds.addAll(table.read(LockQueue::releasedHolds));
    while (!Thread.currentThread().isInterrupted()
        && deadline - System.nanoTime() > 0
        && (!Collections.disjoint(Set.copyOf(table.read(LockEngine::holdsAtWork)), holds)
            || LocalHold.pendingRelease(holds) != null)) {
      Futures.sleep(10);
    }
  }

  private static List<LocalHold> holdsAtWork(LockQueue queue) {
    return queue.holds().stream().filter(LockEngine::isAtWork).toList();
  }

  /** A lock that lingers, or that the closing thread or a dead one has, will not end by itself. */
  private static boolean isAtWork(LocalHold hold) {
    if (!hold.isInUse()) {
      return hold.keepUntil - System.nanoTime() < 0;
    }
    Thread thread = hold.thread();
    return thread == null || (thread.isAlive() && thread != Thread.currentThread());
  }

  /** Fails the waiters that hold no lock, now and from now on. */
  public void turnAwayWaiters() {
    table.admit(LockTable.Admission.RUNNING_WORK);
  }

  /**
   * Fails all waiters, takes the locks from their holders and closes every session. The next call
   * connects again.
   *
   * @return whether a session had been asked for
   */
  public boolean disconnect() {
    table.admit(LockTable.Admission.NONE);
    try {
      return client.disconnect();
    } finally {
      table.admit(LockTable.Admission.ALL);
    }
  }

  /** The same for good, with the end of every thread. */
  @Override
  public void close() {
    table.admit(LockTable.Admission.NONE);
    client.close();
    threads.close();
    events.close();
    BackgroundLog.awaitWritten();
  }
}
