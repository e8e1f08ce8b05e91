package io.github.namedlock.internal.core;

import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.internal.server.Futures;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One call's use of its locks, new or re-entered, until its exit. It is attached to the thread that
 * does the work, which may then re-enter the locks and is the one to be interrupted.
 *
 * <p>Any thread may call it. A {@code ScopeWatch} looks after it from {@link #start} on.
 */
public final class LockScope {

  final LockUser user;
  final LockOptions options;
  private final LockTable table;

  /** The started scopes, which the timer walks. */
  private final Chain<LockScope> watched;

  private final Chain.Link<LockScope> link = new Chain.Link<>(this);

  /** Made in advance, so that the holder can be told even while the heap is full. */
  final Runnable interrupt = this::interrupt;

  /** The names whose queues may know its user. */
  volatile List<LockRequest.Lock> locks = List.of();

  private volatile List<LocalHold> holds = List.of();
  volatile @Nullable ThreadLocks owner;
  volatile @Nullable Consumer<NamedLockException> onAbort;
  volatile @Nullable HandleWatch handleWatch;
  private volatile @Nullable LocalHold lostBeforeExit;
  private volatile boolean closed;
  private boolean everAttached;

  /** Set by the thread that sends it, so that the timer asks again if a worker dies before that. */
  volatile boolean interruptSent;

  // Once it has started, only the timer uses these.
  long startedAt;
  long threadSeenAt;

  LockScope(
      LockTable table, Chain<LockScope> watched, LockOptions options, boolean forTransaction) {
    this.table = table;
    this.watched = watched;
    this.options = options;
    user = new LockUser(forTransaction);
  }

  /** Called once its user has all the holds, and again if an {@link Error} follows. */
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
    watched.add(link);
  }

  public List<LocalHold> holds() {
    return holds;
  }

  public String name() {
    return holds.stream().map(hold -> hold.name().onServer()).collect(Collectors.joining(", "));
  }

  /** Whether its locks have been given up, by {@link #close} or in any other way. */
  public boolean hasEnded() {
    return user.ended;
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

  /** Abandons it unless a thread has ever been attached, and says whether it did. */
  synchronized boolean abandonIfNeverAttached() {
    if (!everAttached) {
      abandon();
    }
    return !everAttached;
  }

  /** Afterwards, {@link #hasEnded} says whether that came too late. */
  void attach(ThreadLocks thread) {
    synchronized (this) {
      everAttached = true;
    }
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

  /**
   * Makes a second scope that keeps some of the locks with this one's thread. It is put into a list
   * first, so that whoever must close it has it even if this fails.
   */
  public void extend(List<LocalHold> some, List<LockScope> into) {
    LockScope extension =
        new LockScope(table, watched, LockOptions.defaults().withInterruptOnLoss(false), true);
    into.add(extension);
    extension.locks = locks;
    extension.user.thread = user.thread;
    table.join(extension.user, some);
    extension.start(some);
    ThreadLocks thread = owner;
    if (thread != null) {
      extension.attach(thread);
    }
  }

  private void interrupt() {
    interruptSent = true;
    ThreadLocks thread = owner;
    if (thread != null) {
      thread.interrupt(user);
    }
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
      detach();
      lostBeforeExit = firstLost();
      table.userEnded(locks, maySend);
      watched.remove(link);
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
}
