package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.Names;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One call's use of its locks, new or re-entered, until its exit. It is attached to the thread that
 * does the work, which may then re-enter the locks and is the one to be interrupted.
 *
 * <p>Any thread may call it. The timer watches it from {@link #start} on.
 */
public final class LockScope {

  /** What the scopes of one node share. {@code open} has those that the timer watches. */
  record Node(LockTable table, LibraryThreads threads, Set<LockScope> open) {}

  /** Long enough for a thread to hand its lock to another that closes it at once. */
  private static final long DEAD_THREAD_GRACE_NANOS = SECONDS.toNanos(2);

  private static final BackgroundLog log = new BackgroundLog(LockScope.class);

  final LockUser user;
  private final Node node;
  private final LockOptions options;

  /** Made in advance, so that the holder can be told even while the heap is full. */
  private final Runnable interrupt = this::interrupt;

  /** The names whose queues may know its user. */
  volatile List<LockRequest.Lock> locks = List.of();

  private volatile List<LocalHold> holds = List.of();
  private volatile long startedAt;
  private volatile @Nullable ThreadLocks owner;
  private volatile @Nullable Consumer<NamedLockException> onAbort;
  private volatile @Nullable HandleWatch handleWatch;
  private volatile @Nullable LocalHold lostBeforeExit;
  private volatile boolean closed;

  // Only the timer uses these two.
  private boolean interruptSent;
  private long threadSeenAt;

  LockScope(Node node, LockOptions options, boolean forTransaction) {
    this.node = node;
    this.options = options;
    user = new LockUser(forTransaction);
  }

  /** Called once its user has all the holds. */
  void start(List<LocalHold> all) {
    long keep = Deadlines.nanos(options.holdAtLeast());
    for (LocalHold hold : all) {
      if (hold.takenAt + keep - hold.keepUntil > 0) {
        hold.keepUntil = hold.takenAt + keep;
      }
    }
    holds = all;
    threadSeenAt = System.nanoTime();
    startedAt = threadSeenAt;
    node.open().add(this);
  }

  public List<LocalHold> holds() {
    return holds;
  }

  public String name() {
    return holds.stream().map(hold -> hold.name().onServer()).collect(Collectors.joining(", "));
  }

  public boolean isClosed() {
    return closed;
  }

  /** One of its locks that has been lost, if any has. */
  public @Nullable LocalHold firstLost() {
    return LocalHold.firstLost(holds);
  }

  public boolean isOnCurrentThread() {
    return user.thread == Thread.currentThread();
  }

  void attach(ThreadLocks thread) {
    owner = thread;
    thread.attach(user, holds);
    if (user.ended) {
      detach();
    }
  }

  /** The thread stops owning the locks, which stay held for work that goes on elsewhere. */
  public void detach() {
    ThreadLocks thread = owner;
    if (thread != null) {
      thread.detach(user);
      owner = null;
    }
  }

  /** Adds a second scope to a list, which keeps some of the locks with this one's thread. */
  public void extend(List<LocalHold> some, List<LockScope> into) {
    LockScope extension =
        new LockScope(node, LockOptions.defaults().withInterruptOnLoss(false), true);
    into.add(extension);
    extension.locks = locks;
    extension.start(some);
    ThreadLocks thread = owner;
    if (thread != null) {
      extension.attach(thread);
    }
    node.table().join(extension.user, some);
  }

  /** Sets what stands in for an interrupt where the work has no thread. It runs on a worker. */
  public void onAbort(Consumer<NamedLockException> handler) {
    onAbort = handler;
  }

  /** Says that only the application will close it, through this handle, and notes the place. */
  public void watchHandle(Object handle) {
    handleWatch = new HandleWatch(handle);
  }

  /**
   * Gives the locks up, or the places in their queues. This cannot fail, and the timer does the
   * rest unless {@link #close} follows.
   */
  public void abandon() {
    user.ended = true;
  }

  /**
   * Leaves the scope. A lock that nothing else uses is released, or kept for its minimum time.
   *
   * @param maySend whether the calling thread may send the release itself
   */
  public void close(boolean maySend) {
    user.ended = true;
    if (!closed) {
      closed = true;
      lostBeforeExit = firstLost();
      detach();
      node.table().left(locks, maySend);
      node.open().remove(this);
    }
  }

  /** After {@link #close}, waits for the server to confirm the releases, whatever interrupts. */
  public void awaitReleases() {
    for (CompletableFuture<?> next; (next = LocalHold.pendingRelease(holds)) != null; ) {
      Futures.await(next, Futures.LONGEST_SLEEP_NANOS);
    }
  }

  /** The same without blocking. It completes on a thread that must not be blocked. */
  public CompletableFuture<?> releases() {
    CompletableFuture<?> next = LocalHold.pendingRelease(holds);
    return next == null
        ? CompletableFuture.completedFuture(null)
        : next.handle((released, error) -> next).thenCompose(done -> releases());
  }

  /** Once its releases are over, says so if a lock did not last until then. */
  public @Nullable NamedLockLostException loss() {
    LocalHold lost = lostBeforeExit;
    for (int i = 0; lost == null && i < holds.size(); i++) {
      lost = holds.get(i).releaseFailed() ? holds.get(i) : null;
    }
    return lost == null
        ? null
        : lost.lostException(
            "Another node may have worked under it at the same time: check what this call did"
                + " outside a transaction.");
  }

  private boolean mustStop(long now) {
    return !user.ended
        && ((options.interruptOnLoss() && firstLost() != null)
            || (!options.interruptAfter().isZero()
                && now - startedAt >= Deadlines.nanos(options.interruptAfter())));
  }

  /** Called at each tick. It needs neither memory nor a worker, though it prefers one. */
  void interruptIfDue(long now) {
    if (!interruptSent && owner != null && mustStop(now)) {
      if (!node.threads().tryExecute(interrupt)) {
        interrupt.run();
      }
      interruptSent = true;
    }
  }

  private void interrupt() {
    ThreadLocks thread = owner;
    if (thread != null) {
      thread.interrupt(user);
    }
  }

  /** Called at each tick, for all but the interrupt. */
  void tick(long now) {
    Consumer<NamedLockException> handler = onAbort;
    if (handler != null && mustStop(now)) {
      NamedLockException why = whyStopped();
      node.threads().execute(() -> handler.accept(why));
      onAbort = null;
    }
    Thread thread = user.thread;
    HandleWatch watch = handleWatch;
    ThreadLocks attachedTo = owner;
    if (user.ended) {
      if (attachedTo != null) {
        attachedTo.forget(user);
      }
      node.open().remove(this);
    } else if (thread == null || thread.isAlive()) {
      threadSeenAt = now;
      String sign = thread == null || watch == null ? null : watch.newSign(thread, now);
      if (sign != null && !user.ended) {
        warn(
            requireNonNull(thread),
            "still has lock %s, but "
                + sign
                + ". Later tasks on that thread re-enter it, and all others wait");
      }
    } else if (now - threadSeenAt > DEAD_THREAD_GRACE_NANOS) {
      warn(thread, "ended without closing lock %s, which has been freed");
      holds.forEach(hold -> hold.revoke("the thread that took it ended"));
      abandon();
    }
  }

  private NamedLockException whyStopped() {
    LocalHold lost = options.interruptOnLoss() ? firstLost() : null;
    return lost != null
        ? lost.lostException("The work was cancelled.")
        : new NamedLockException(
            "The work under lock "
                + Names.quote(name())
                + " was cancelled after its interruptAfter of "
                + options.interruptAfter()
                + ".",
            null,
            holds.isEmpty() ? null : holds.get(0).name().onServer());
  }

  private void warn(Thread thread, String what) {
    HandleWatch watch = handleWatch;
    if (!holds.isEmpty()) {
      log.warn(
          "Thread "
              + Names.quote(thread.getName())
              + " "
              + what.formatted(holds.get(0).name())
              + ". Take a HeldLock in a try-with-resources statement",
          watch == null ? null : watch.takenAt);
    }
  }
}
