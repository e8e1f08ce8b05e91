package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.SessionFailure;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The callers on this node that wait for one name. The {@code LockTable}'s monitor guards it. The
 * lists are linked, because an {@code ArrayDeque} that cannot grow for want of memory loses its
 * content.
 */
@SuppressWarnings("JdkObsolete")
final class WaitingLine {

  /** How often the server must have been tried after a waiter's deadline, for a refusal to hold. */
  enum Tried {
    ZERO_TIMES(0),
    ONCE(1),
    TWICE(2);

    final int times;

    Tried(int times) {
      this.times = times;
    }
  }

  /** A full line is searched for waiters that have left this often at most. */
  private static final long RECOUNT_NANOS = MILLISECONDS.toNanos(1);

  /** In order of arrival. One that no longer waits is dropped when it is next met. */
  private final Deque<Waiter> waiters = new LinkedList<>();

  /** The waiters whose time is up. Each leaves with the next answer that is fresh enough for it. */
  private final Deque<Waiter> overdue = new LinkedList<>();

  /** How many times the server has been asked for them. */
  private long tries;

  private long countedAt = System.nanoTime();

  /** Returns false if {@code limit} callers are waiting already. */
  boolean add(Waiter waiter, int limit) {
    while (!waiters.isEmpty() && !waiters.getLast().isWaiting()) {
      waiters.removeLast();
    }
    if (waiters.size() >= limit && System.nanoTime() - countedAt > RECOUNT_NANOS) {
      waiters.removeIf(other -> !other.isWaiting());
      countedAt = System.nanoTime();
    }
    if (waiters.size() < limit) {
      waiters.add(waiter);
      waiter.queued = true;
    }
    return waiter.queued;
  }

  /** Ends a waiter's patience. Only a local holder or a fresh answer then makes the name "busy". */
  void expire(Waiter waiter) {
    dropLeftAtFront(overdue);
    overdue.add(waiter);
    waiter.firstTryAfterDeadline = tries + 1;
  }

  /** Called before each request to the server. */
  void countTry() {
    tries++;
  }

  Stream<Waiter> stream() {
    return waiters.stream().filter(Waiter::isWaiting);
  }

  @Nullable Waiter first() {
    return first(waiters);
  }

  private static @Nullable Waiter first(Deque<Waiter> line) {
    dropLeftAtFront(line);
    return line.peekFirst();
  }

  private static void dropLeftAtFront(Deque<Waiter> line) {
    while (!line.isEmpty() && !line.getFirst().isWaiting()) {
      line.removeFirst();
    }
  }

  boolean hasOverdue() {
    return first(overdue) != null;
  }

  boolean isNewestOverdueAFirstTry() {
    return hasOverdue() && overdue.getLast().isFirstTry();
  }

  @Nullable Waiter lastPatient() {
    for (Iterator<Waiter> back = waiters.descendingIterator(); back.hasNext(); ) {
      Waiter waiter = back.next();
      if (waiter.isWaiting() && !waiter.isOverdue()) {
        return waiter;
      }
    }
    return null;
  }

  /** The overdue waiters for whom the server has been tried this often since their deadline. */
  List<Waiter> overdue(Tried tried) {
    List<Waiter> found = new ArrayList<>(0);
    dropLeftAtFront(overdue);
    for (Waiter waiter : overdue) {
      if (tries - waiter.firstTryAfterDeadline + 1 < tried.times) {
        break;
      }
      if (waiter.isWaiting()) {
        found.add(waiter);
      }
    }
    return found;
  }

  void refuseOverdue(Tried tried, Refusal refusal, Step step) {
    for (Waiter waiter : overdue(tried)) {
      waiter.refuse(refusal, step);
    }
  }

  /** Says whether a request has failed. Patient waiters sit out an outage. */
  boolean refuseIfFailed(CompletableFuture<?> request, Step step) {
    SessionFailure failure = Futures.failure(request);
    if (failure == null) {
      return false;
    }
    Refusal refusal = Refusal.unavailable(failure);
    SessionFailure.Kind kind = failure.kind();
    if (kind == SessionFailure.Kind.REFUSED) {
      waiters.forEach(waiter -> waiter.refuse(refusal, step));
    } else if (kind == SessionFailure.Kind.STATEMENT) {
      stream().limit(1).forEach(waiter -> waiter.refuse(refusal, step));
    } else if (kind == SessionFailure.Kind.LOST) {
      // A session can have been dead for a second unnoticed, so each waiter gets a second try.
      refuseOverdue(Tried.TWICE, refusal, step);
    } else if (kind != SessionFailure.Kind.DEADLOCK) {
      // A deadlock of sessions is none of threads. Only a probe's counts.
      refuseOverdue(Tried.ZERO_TIMES, refusal, step);
    }
    return true;
  }
}
