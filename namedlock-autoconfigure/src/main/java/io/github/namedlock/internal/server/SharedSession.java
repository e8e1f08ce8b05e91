package io.github.namedlock.internal.server;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a session on which all threads take and release without waiting: opens it on first use, and
 * again whenever it is lost. The monitor guards the attempt and is never held during I/O.
 */
public final class SharedSession {

  private static final BackgroundLog log = new BackgroundLog(SharedSession.class);
  private static final long PAUSE_AFTER_SUCCESS = MILLISECONDS.toNanos(20);
  private static final long PAUSE_AFTER_FAILURE = MILLISECONDS.toNanos(250);

  private record Attempt(CompletableFuture<LeasedSession> result, long startedAt) {}

  /** What a session is kept for, in the words of the log. */
  enum Purpose {
    LOCKS("Lock session", "No lock can be taken"),
    MARKERS("Session for the runs of jobs", "No run of a job can be claimed");

    private final String name;
    private final String withoutIt;

    Purpose(String name, String withoutIt) {
      this.name = name;
      this.withoutIt = withoutIt;
    }
  }

  private final Purpose purpose;
  private final OpenSessions sessions;
  private final Lease lease;
  private final LibraryThreads threads;
  private @Nullable Attempt attempt;
  private boolean closed;
  private volatile boolean wanted;
  private volatile long notBefore = System.nanoTime();
  private volatile @Nullable LeasedSession latest;
  private volatile @Nullable Spelling spelling;
  private volatile @Nullable SessionFailure failure;

  SharedSession(Purpose purpose, OpenSessions sessions, Lease lease, LibraryThreads threads) {
    this.purpose = purpose;
    this.sessions = sessions;
    this.lease = lease;
    this.threads = threads;
  }

  public @Nullable LeasedSession current() {
    LeasedSession session = latest;
    return session != null && session.isValid() ? session : null;
  }

  public @Nullable Spelling spelling() {
    return spelling;
  }

  /** Why there is no session, if there is none although one was asked for. */
  @Nullable SessionFailure failure() {
    LeasedSession last = latest;
    SessionFailure failed = failure;
    return failed != null || last == null || last.isValid() ? failed : last.failure();
  }

  /** Whether it has been asked for, and not let go since. */
  boolean isWanted() {
    return wanted;
  }

  /** The session, or the outcome of one attempt to open it. */
  public synchronized CompletableFuture<LeasedSession> connect() {
    if (closed) {
      return CompletableFuture.failedFuture(SessionFailure.SHUT_DOWN);
    }
    LeasedSession current = current();
    if (current != null) {
      return CompletableFuture.completedFuture(current);
    }
    wanted = true;
    sessions.allowOpening();
    if (attempt == null || attempt.result().isDone()) {
      threads.startTimer();
      Attempt next = new Attempt(new CompletableFuture<>(), System.nanoTime());
      threads.execute(() -> openAndServe(next));
      attempt = next;
    }
    return attempt.result();
  }

  /** Ends an attempt that takes too long, and reconnects unless the server has never been fit. */
  void tick(long now) {
    Attempt pending = pending();
    LeasedSession current = current();
    if (pending != null && current != null) {
      pending.result().complete(current);
    } else if (pending != null && now - pending.startedAt() > Lease.CONNECT_TIMEOUT.toNanos()) {
      fail(
          pending,
          new SessionFailure(
              SessionFailure.Kind.UNREACHABLE,
              "no connection within " + Lease.CONNECT_TIMEOUT.toSeconds() + " s"));
    } else if (current == null) {
      synchronized (this) {
        if (latest != null || (failure != null && failure.kind() != SessionFailure.Kind.REFUSED)) {
          connect();
        }
      }
    }
  }

  private synchronized @Nullable Attempt pending() {
    return attempt == null || attempt.result().isDone() ? null : attempt;
  }

  /** Runs on a worker, which becomes the session's own thread. */
  private void openAndServe(Attempt own) {
    LeasedSession session;
    try {
      session = open(own);
    } catch (RuntimeException | Error e) {
      SessionFailure cause = SessionFailure.of(e);
      fail(
          own,
          cause.kind() == SessionFailure.Kind.REFUSED
              ? cause
              : new SessionFailure(
                  SessionFailure.Kind.UNREACHABLE, cause.reason(), cause.getCause()));
      return;
    }
    try {
      log.info(
          "%s open on %s: prefix %s, lease %d s, connection id %d"
              .formatted(
                  purpose.name,
                  session.connection().server(),
                  Names.quote(requireNonNull(spelling).prefix()),
                  lease.seconds(),
                  session.id()));
      own.result().complete(session);
    } finally {
      session.workUntilEnd();
    }
  }

  private LeasedSession open(Attempt own) {
    // During the last one's notice, a new session would be one too many and find its names busy.
    LeasedSession last = latest;
    while (System.nanoTime() - notBefore < 0 || (last != null && !last.closeIfNoticeOver(true))) {
      Futures.sleep(5);
    }
    requirePending(own);
    // The connection remembers the spelling, which it must ask for before other threads use it.
    LeasedSession session = sessions.open(LockConnection::spelling);
    try {
      Spelling rules = session.connection().spelling();
      synchronized (this) {
        requirePending(own);
        notBefore = System.nanoTime() + PAUSE_AFTER_SUCCESS;
        spelling = rules;
        latest = session;
        failure = null;
        return session;
      }
    } catch (RuntimeException | Error e) {
      session.discard();
      throw e;
    }
  }

  /** An attempt is over once it has timed out, or the node has let its session go. */
  private void requirePending(Attempt own) {
    if (!own.equals(pending())) {
      throw SessionFailure.SHUT_DOWN;
    }
  }

  private void fail(Attempt own, SessionFailure cause) {
    synchronized (this) {
      if (!own.equals(pending()) || current() != null) {
        return;
      }
      notBefore = System.nanoTime() + PAUSE_AFTER_FAILURE;
      if (failure == null) {
        log.warn(purpose.withoutIt + " until this is resolved: " + cause.reason());
      }
      failure = cause;
    }
    own.result().completeExceptionally(cause);
  }

  /**
   * Stops keeping a session until {@link #connect} is called again, or for good.
   *
   * @return whether one had been asked for
   */
  boolean letGo(boolean forGood) {
    Attempt pending;
    boolean wasWanted;
    synchronized (this) {
      closed |= forGood;
      wasWanted = wanted;
      wanted = false;
      pending = pending();
      attempt = null;
      latest = null;
      failure = null;
    }
    if (pending != null) {
      pending.result().completeExceptionally(SessionFailure.SHUT_DOWN);
    }
    return wasWanted;
  }
}
