package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.internal.server.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One call's use of its locks, new or re-entered, from acquisition to exit. It is attached to the
 * thread that does the work, which may then re-enter the locks and is the one to be interrupted.
 *
 * <p>Any thread may call it. Its state is guarded by the monitor.
 */
public final class LockScope {
  private final LockTable queues;
  private final List<LocalHold> holds;
  private final LockOptions options;

  private @Nullable ThreadLocks owner;
  private boolean interrupted;
  private @Nullable Consumer<NamedLockException> onAbort;
  private @Nullable NamedLockException abort;
  private @Nullable Future<?> limit;
  private volatile boolean closed;

  /** Whether this section only keeps locks for a transaction, with no work of its own. */
  final boolean passive;

  /** Called inside a step. */
  LockScope(LockTable queues, List<LocalHold> holds, LockOptions options, boolean passive) {
    this.queues = queues;
    this.holds = holds;
    this.options = options;
    this.passive = passive;
    long keep = Deadlines.nanos(options.holdAtLeast());
    for (LocalHold hold : holds) {
      hold.sections.add(this);
      if (hold.takenAt + keep - hold.keepUntil > 0) {
        hold.keepUntil = hold.takenAt + keep;
      }
    }
    if (!options.interruptAfter().isZero()) {
      limit =
          queues.threads.after(
              Deadlines.nanos(options.interruptAfter()), () -> queues.monitor.step(this::timeIsUp));
    }
  }

  public List<LocalHold> holds() {
    return holds;
  }

  public boolean isClosed() {
    return closed;
  }

  /** One of its locks that has been lost, if any has. */
  public @Nullable LocalHold firstLost() {
    for (LocalHold hold : holds) {
      if (hold.isLost()) {
        return hold;
      }
    }
    return null;
  }

  boolean isAttached() {
    return owner != null;
  }

  public boolean isOnCurrentThread() {
    synchronized (queues.monitor) {
      return owner != null && owner.thread == Thread.currentThread();
    }
  }

  /** Called inside a step. */
  void attach(ThreadLocks thread) {
    owner = thread;
    for (LocalHold hold : holds) {
      hold.owner = thread;
      thread.holds.put(hold.name(), hold);
    }
  }

  /**
   * Makes a second section that keeps some of the locks with the same thread until it is closed.
   */
  public LockScope extend(List<LocalHold> some) {
    synchronized (queues.monitor) {
      LockScope extension =
          new LockScope(queues, some, LockOptions.defaults().withInterruptOnLoss(false), true);
      if (owner != null) {
        extension.attach(owner);
      }
      return extension;
    }
  }

  /** The thread stops owning the locks, which stay held for work that goes on elsewhere. */
  public void detach() {
    synchronized (queues.monitor) {
      ThreadLocks thread = owner;
      if (thread == null) {
        return;
      }
      owner = null;
      if (interrupted) {
        thread.withdrawInterrupt();
      }
      for (LocalHold hold : holds) {
        if (!anyAttached(hold)) {
          hold.owner = null;
          thread.holds.remove(hold.name());
        }
      }
    }
  }

  private static boolean anyAttached(LocalHold hold) {
    for (LockScope section : hold.sections) {
      if (section.owner != null) {
        return true;
      }
    }
    return false;
  }

  /** Sets what stands in for an interrupt where the work has no thread. It runs on a worker. */
  public void onAbort(Consumer<NamedLockException> handler) {
    queues.monitor.step(
        () -> {
          onAbort = handler;
          signalAbort();
        });
  }

  /** Called inside a step. */
  void lockLost() {
    if (options.interruptOnLoss()) {
      stop(requireNonNull(firstLost()).lostException("The work was cancelled."));
    }
  }

  private void timeIsUp() {
    if (!closed) {
      stop(
          new NamedLockException(
              "The work under lock "
                  + Names.quote(name())
                  + " was cancelled after its interruptAfter of "
                  + options.interruptAfter()
                  + ".",
              null,
              holds.isEmpty() ? null : holds.get(0).name().onServer()));
    }
  }

  private void stop(NamedLockException why) {
    if (owner != null && !interrupted) {
      interrupted = true;
      Runnable interrupt = owner.requestInterrupt();
      queues.monitor.after(() -> queues.threads.execute(interrupt));
    }
    if (abort == null) {
      abort = why;
      signalAbort();
    }
  }

  private void signalAbort() {
    Consumer<NamedLockException> handler = onAbort;
    NamedLockException why = abort;
    if (handler != null && why != null) {
      queues.monitor.after(() -> queues.threads.execute(() -> handler.accept(why)));
    }
  }

  public String name() {
    return holds.stream().map(hold -> hold.name().onServer()).collect(Collectors.joining(", "));
  }

  /**
   * Leaves the section. A lock that nothing else uses is released, or kept for its minimum time.
   *
   * @param here whether the calling thread may send the release itself
   * @return when the server has confirmed the releases: the loss of a lock, or null
   */
  public CompletableFuture<@Nullable NamedLockLostException> close(boolean here) {
    List<CompletableFuture<Boolean>> releases = new ArrayList<>(holds.size());
    Exit exit = new Exit();
    queues.monitor.step(
        here,
        () -> {
          if (!closed) {
            closed = true;
            exit.lost = firstLost();
            leave(releases);
          }
        });
    CompletableFuture<?> all =
        releases.size() == 1
            ? releases.get(0)
            : CompletableFuture.allOf(releases.toArray(CompletableFuture<?>[]::new));
    return all.thenApply(done -> exit.report());
  }

  private final class Exit {
    @Nullable LocalHold lost;

    @Nullable NamedLockLostException report() {
      for (int i = 0; lost == null && i < holds.size(); i++) {
        lost = holds.get(i).released.getNow(true) ? null : holds.get(i);
      }
      return lost != null
          ? lost.lostException(
              "Another node may have worked under it at the same time: check what this call did"
                  + " outside a transaction.")
          : null;
    }
  }

  private void leave(List<CompletableFuture<Boolean>> releases) {
    if (limit != null) {
      limit.cancel(false);
    }
    detach();
    for (LocalHold hold : holds) {
      hold.sections.remove(this);
      if (hold.sections.isEmpty()) {
        long linger = hold.keepUntil - System.nanoTime();
        if (linger > 0 && !hold.isLost()) {
          queues.threads.after(linger, () -> queues.monitor.step(() -> queues.giveBack(hold)));
        } else {
          queues.giveBack(hold);
          releases.add(hold.released);
        }
      }
    }
  }
}
