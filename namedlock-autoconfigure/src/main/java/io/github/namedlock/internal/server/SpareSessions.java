package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/**
 * The sessions beside the shared one. Each runs one errand at a time, or holds the one lock that it
 * waited for. When there are more errands than sessions they take turns, in order.
 *
 * <p>The monitor guards the collections. It is never held during I/O or an errand's turn.
 */
final class SpareSessions {
  private static final long IDLE_NANOS = SECONDS.toNanos(2);
  private static final long PAUSE_AFTER_FAILURE = MILLISECONDS.toNanos(250);
  private static final int POLLS_PER_TICK = 500;

  private record Idle(LeasedSession channel, long since) {}

  private final Supplier<LeasedSession> opener;
  private final LibraryThreads threads;
  private final int limit;

  private final Set<Errand> queued = new LinkedHashSet<>();
  private final Set<Errand> pollOrder = new LinkedHashSet<>();
  private final Set<Errand> inTurn = new HashSet<>();
  private final Deque<Idle> idle = new ArrayDeque<>();
  private final Set<LeasedSession> open = new HashSet<>();
  private int opening;
  private long openNotBefore = System.nanoTime();
  private boolean closed;

  SpareSessions(Supplier<LeasedSession> opener, LibraryThreads threads, int limit) {
    this.opener = opener;
    this.threads = threads;
    this.limit = limit;
  }

  synchronized void add(Errand errand) {
    if (!errand.isCancelled()) {
      queued.add(errand);
      pollOrder.add(errand);
      dispatch();
    }
  }

  /** A wait that was cancelled may still be on the server. Using it again saves a session. */
  synchronized ServerWait addOrResume(ServerWait wait) {
    for (Errand errand : inTurn) {
      if (errand instanceof ServerWait earlier && earlier.takeOver(wait)) {
        return earlier;
      }
    }
    add(wait);
    return wait;
  }

  /** Ends an errand in its turn, for good. */
  synchronized void retire(Errand errand) {
    inTurn.remove(errand);
  }

  synchronized void forget(Errand errand) {
    queued.remove(errand);
    pollOrder.remove(errand);
  }

  /** Takes back a session that holds no user's lock any more. */
  synchronized void giveBack(LeasedSession channel) {
    idle.addFirst(new Idle(channel, System.nanoTime()));
    dispatch();
  }

  synchronized boolean isCrowded() {
    return !queued.isEmpty();
  }

  /** Whether a session id is one of these. */
  synchronized boolean has(long id) {
    return open.stream().anyMatch(channel -> channel.id() == id && channel.isValid());
  }

  synchronized int size() {
    return open.size();
  }

  synchronized int polled() {
    return (int) queued.stream().filter(ServerWait.class::isInstance).count();
  }

  private void dispatch() {
    while (!closed && !queued.isEmpty() && !idle.isEmpty()) {
      LeasedSession channel = idle.removeFirst().channel();
      if (channel.isValid()) {
        Errand errand = queued.iterator().next();
        forget(errand);
        inTurn.add(errand);
        threads.execute(() -> giveTurn(errand, channel));
      }
    }
    while (!closed
        && opening < queued.size()
        && opening + open.size() < limit
        && System.nanoTime() - openNotBefore >= 0) {
      opening++;
      threads.execute(this::openOne);
    }
  }

  private void giveTurn(Errand errand, LeasedSession channel) {
    Errand.Turn turn = errand.isCancelled() ? Errand.Turn.AGAIN : errand.turn(channel);
    synchronized (this) {
      retire(errand);
      if (turn != Errand.Turn.SESSION_TAKEN) {
        giveBack(channel);
      }
      if (turn == Errand.Turn.AGAIN) {
        add(errand);
      }
    }
  }

  private void openOne() {
    LeasedSession channel;
    try {
      channel = opener.get();
    } catch (RuntimeException | Error e) {
      // The errands are polled on the shared session meanwhile, which reports a real outage.
      synchronized (this) {
        opening--;
        openNotBefore = System.nanoTime() + PAUSE_AFTER_FAILURE;
      }
      return;
    }
    boolean late;
    synchronized (this) {
      opening--;
      open.add(channel);
      giveBack(channel);
      late = closed;
    }
    channel.closed().thenRun(() -> remove(channel));
    if (late) {
      channel.close();
    }
  }

  private synchronized void remove(LeasedSession channel) {
    open.remove(channel);
    dispatch();
  }

  /** Watches the leases, closes idle sessions and polls for the errands that have none. */
  void tick(boolean beat) {
    List<LeasedSession> channels;
    List<Errand> due;
    synchronized (this) {
      while (!idle.isEmpty() && System.nanoTime() - idle.getLast().since() > IDLE_NANOS) {
        idle.removeLast().channel().close();
      }
      dispatch();
      channels = List.copyOf(open);
      due = pollOrder.stream().limit(POLLS_PER_TICK).toList();
      due.forEach(pollOrder::remove);
      pollOrder.addAll(due);
    }
    for (LeasedSession channel : channels) {
      if (channel.isValid() && beat) {
        channel.beat();
      }
    }
    due.forEach(Errand::poll);
  }

  void close() {
    List<LeasedSession> channels;
    synchronized (this) {
      closed = true;
      channels = List.copyOf(open);
    }
    channels.forEach(LeasedSession::close);
  }
}
