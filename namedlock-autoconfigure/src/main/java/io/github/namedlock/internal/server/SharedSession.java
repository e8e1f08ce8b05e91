package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.internal.server.SessionFailure.Kind;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the one session on which all threads take and release without waiting: opens it on first
 * use, and again whenever it is lost. The monitor guards the attempt and is never held during I/O.
 */
final class SharedSession {
  private static final BackgroundLog log = new BackgroundLog(SharedSession.class);
  private static final long PAUSE_AFTER_SUCCESS = MILLISECONDS.toNanos(20);
  private static final long PAUSE_AFTER_FAILURE = MILLISECONDS.toNanos(250);

  private final Supplier<LeasedSession> opener;
  private final Lease lease;
  private final LibraryThreads threads;

  private @Nullable CompletableFuture<LeasedSession> attempt;
  private long notBefore = System.nanoTime();
  private boolean closed;

  private volatile @Nullable LeasedSession channel;
  private volatile @Nullable Names names;
  private volatile @Nullable SessionFailure failure;
  private volatile long connectedAt;

  SharedSession(Supplier<LeasedSession> opener, Lease lease, LibraryThreads threads) {
    this.opener = opener;
    this.lease = lease;
    this.threads = threads;
  }

  @Nullable LeasedSession current() {
    LeasedSession current = channel;
    return current != null && current.isValid() ? current : null;
  }

  @Nullable Names names() {
    return names;
  }

  long connectedAt() {
    return connectedAt;
  }

  /** Why there is no session, if there is none although one was asked for. */
  @Nullable SessionFailure failure() {
    LeasedSession last = channel;
    SessionFailure failed = failure;
    return failed != null || last == null || last.isValid() ? failed : last.failure();
  }

  /** The session, or the outcome of one attempt to open it. */
  synchronized CompletableFuture<LeasedSession> connect() {
    if (closed) {
      return CompletableFuture.failedFuture(SessionFailure.shutDown());
    }
    LeasedSession current = current();
    if (current != null) {
      return CompletableFuture.completedFuture(current);
    }
    if (attempt == null) {
      CompletableFuture<LeasedSession> next = new CompletableFuture<>();
      attempt = next;
      long at = notBefore;
      Runnable start =
          () -> threads.after(at - System.nanoTime(), () -> threads.execute(() -> open(next)));
      LeasedSession last = channel;
      if (last == null) {
        start.run();
      } else {
        // Until then a new session would be one too many, and would find the old one's names busy.
        last.replaceable().thenRun(start);
      }
    }
    return attempt;
  }

  /** Reconnects in the background, except to something that has never been fit for locks. */
  void keepAlive() {
    SessionFailure failed = failure;
    if (channel != null || (failed != null && failed.kind() != Kind.REFUSED)) {
      connect();
    }
  }

  private void open(CompletableFuture<LeasedSession> next) {
    Future<?> timeout =
        threads.after(
            LockClient.CONNECT_TIMEOUT.toNanos(),
            () ->
                threads.execute(
                    () ->
                        fail(
                            next,
                            new SessionFailure(
                                Kind.UNREACHABLE,
                                "no connection within "
                                    + LockClient.CONNECT_TIMEOUT.toSeconds()
                                    + " s"))));
    try {
      succeed(next, opener.get());
    } catch (RuntimeException | Error e) {
      SessionFailure cause = SessionFailure.of(e);
      fail(
          next,
          cause.kind() == Kind.REFUSED
              ? cause
              : new SessionFailure(Kind.UNREACHABLE, cause.reason(), cause.getCause()));
    } finally {
      timeout.cancel(false);
    }
  }

  private void succeed(CompletableFuture<LeasedSession> next, LeasedSession opened) {
    Names spelling = opened.session().names();
    synchronized (this) {
      if (!finish(next, PAUSE_AFTER_SUCCESS)) {
        opened.close();
        return;
      }
      names = spelling;
      connectedAt = System.nanoTime();
      channel = opened;
      failure = null;
    }
    log.info(
        "Lock session open on %s: prefix %s, lease %d s, connection id %d"
            .formatted(
                opened.session().server(),
                Names.quote(spelling.prefix()),
                lease.seconds(),
                opened.id()));
    next.complete(opened);
  }

  private void fail(CompletableFuture<LeasedSession> next, SessionFailure cause) {
    boolean first;
    synchronized (this) {
      if (!finish(next, PAUSE_AFTER_FAILURE)) {
        return;
      }
      first = failure == null;
      failure = cause;
    }
    if (first) {
      log.warn("No lock can be taken until this is resolved: " + cause.reason());
    }
    next.completeExceptionally(cause);
  }

  /** Ends the attempt, unless it has timed out or the node has shut down. */
  private boolean finish(CompletableFuture<LeasedSession> next, long pause) {
    if (attempt != next) {
      return false;
    }
    attempt = null;
    notBefore = System.nanoTime() + pause;
    return true;
  }

  void close() {
    CompletableFuture<LeasedSession> pending;
    synchronized (this) {
      closed = true;
      pending = attempt;
      attempt = null;
    }
    if (pending != null) {
      pending.completeExceptionally(SessionFailure.shutDown());
    }
    LeasedSession last = channel;
    if (last != null) {
      last.close();
    }
  }
}
