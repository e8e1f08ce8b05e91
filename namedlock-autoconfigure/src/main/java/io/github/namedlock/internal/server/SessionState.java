package io.github.namedlock.internal.server;

import static java.util.Objects.requireNonNull;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What this node knows of one session: which names it holds, and whether it can still be trusted.
 * Any thread may call it, and nothing here blocks.
 */
final class SessionState {

  private final long trustedNanos;

  /** Made in advance, so that the end of the lease is noticed even while the heap is full. */
  private final SessionFailure leaseOver;

  /** Users' locks, from their grant until their release, or their holder's end after a loss. */
  private final Set<String> locksInUse = ConcurrentHashMap.newKeySet();

  private final Set<String> helperNames = ConcurrentHashMap.newKeySet();
  private volatile long trustedUntil;
  private volatile long noticeUntil;
  private volatile @Nullable SessionFailure end;

  SessionState(Lease lease) {
    trustedNanos = lease.trusted().toNanos();
    trustedUntil = System.nanoTime() + trustedNanos;
    leaseOver =
        new SessionFailure(
            SessionFailure.Kind.LOST,
            "the server has not answered for "
                + lease.trusted().toMillis()
                + " ms, two thirds of namedlock.lease");
  }

  /** Whether the session's locks can be relied on. Once false, always false. */
  boolean isValid() {
    if (end == null && System.nanoTime() - trustedUntil > 0) {
      end(leaseOver, Lease.NOTICE_NANOS);
    }
    return end == null;
  }

  /** Why the session ended. Call only once it has. */
  SessionFailure failure() {
    return requireNonNull(end);
  }

  /** The server has answered a statement that was sent at this time. */
  void renewLease(long sentAt) {
    trustedUntil = sentAt + trustedNanos;
  }

  /** Gives up a session that may well be alive. */
  void lose(String reason) {
    end(new SessionFailure(SessionFailure.Kind.LOST, reason), Lease.NOTICE_NANOS);
  }

  /** {@code noticeNanos} is how long its holders have to stop before the connection is closed. */
  synchronized void end(SessionFailure failure, long noticeNanos) {
    if (end == null) {
      noticeUntil = System.nanoTime() + noticeNanos;
      end = failure;
    }
  }

  /**
   * Whether the session has ended, and its holders have stopped or had their notice. Until then it
   * stays open: the server may still hear it, and closing would hand the locks to the next node.
   */
  boolean isNoticeOver() {
    return !isValid() && (!hasLocksInUse() || System.nanoTime() - noticeUntil >= 0);
  }

  boolean hasLocksInUse() {
    return !locksInUse.isEmpty();
  }

  boolean holds(String name) {
    return namesLike(name).contains(name);
  }

  void forget(String name) {
    namesLike(name).remove(name);
  }

  private Set<String> namesLike(String name) {
    return Names.isHelper(name) ? helperNames : locksInUse;
  }

  /** Takes note of a command's answer. Doing so twice in a row does no harm. */
  void record(LockCommand command) {
    String name = command.name();
    switch (command.kind()) {
      case TAKE, WAIT -> {
        if (command.granted()) {
          namesLike(name).add(name);
        }
      }
      case RELEASE -> {
        if (command.answer() != 1 && (command.releasesUsersLock() || holds(name))) {
          lose("the server says that the session did not have " + Names.quote(name));
        }
        forget(name);
      }
      case WRITABLE -> {
        if (command.answer() != 1) {
          lose("the server became read-only");
        }
      }
      case PROBE, PEEK, IS_FREE, ADDRESS -> {}
    }
  }
}
