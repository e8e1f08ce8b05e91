package io.github.namedlock.internal.server;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * One server session from its opening to its end: it takes requests, keeps the lease with
 * heartbeats, and closes its connection once its holders have had their notice. Any thread may call
 * it. The thread that creates it is its own, so an open session never needs a new one.
 */
public final class LeasedSession implements HelperSession {

  private final LockConnection connection;
  private final LibraryThreads threads;
  private final SessionState state;
  private final Batcher batcher;
  private final long heartbeatNanos;
  private final long openedAt = System.nanoTime();
  private final AtomicBoolean closing = new AtomicBoolean();
  private volatile boolean closed;

  // Only the timer uses these two.
  private long nextHeartbeat;
  private CompletableFuture<?> lastHeartbeat = CompletableFuture.completedFuture(null);

  LeasedSession(LockConnection connection, Lease lease, LibraryThreads threads) {
    this.connection = connection;
    this.threads = threads;
    state = new SessionState(lease);
    batcher = new Batcher(connection, state, threads);
    heartbeatNanos = lease.heartbeat().toNanos();
    nextHeartbeat = openedAt + LibraryThreads.TICK_NANOS;
  }

  public LockConnection connection() {
    return connection;
  }

  @Override
  public long id() {
    return connection.id();
  }

  public Duration age() {
    return Duration.ofNanos(System.nanoTime() - openedAt);
  }

  @Override
  public boolean holds(String name) {
    return state.holds(name);
  }

  boolean hasLocksInUse() {
    return state.hasLocksInUse();
  }

  /** Whether its locks can be relied on. Once false, always false. */
  public boolean isValid() {
    return state.isValid();
  }

  /** Why it ended. Call only once it has. */
  public SessionFailure failure() {
    return state.failure();
  }

  @Override
  public CompletableFuture<Void> submit(List<LockCommand> commands) {
    return batcher.submit(commands);
  }

  /** Queues the release of a user's lock. It fails only if the session ends first. */
  CompletableFuture<Void> release(String name) {
    if (!isValid()) {
      state.forget(name);
    }
    return submit(List.of(LockCommand.releaseUsersLock(name)));
  }

  @Override
  public void flush(boolean maySend) {
    batcher.flush(maySend);
  }

  @Override
  public void await(CompletableFuture<Void> request) {
    flush(true);
    while (batcher.isOwnThread() && !request.isDone()) {
      work();
    }
    Futures.join(request);
  }

  /** Has its own thread send one statement, or sleep for up to a tick. Never throws. */
  void work() {
    batcher.work();
  }

  void workUntilEnd() {
    for (boolean valid = true; valid; work()) {
      // One more round after the end tells the callers of it.
      valid = isValid();
    }
  }

  void wakeOwnThread() {
    batcher.wakeOwnThread();
  }

  /** Asks the server whether the session still has its locks. */
  public boolean confirm() {
    try {
      call(List.of(LockCommand.writable()));
    } catch (SessionFailure e) {
      // A failed statement has either ended the session or been followed by one that proved it.
    }
    return isValid();
  }

  /** Whether this tick sends a heartbeat. What is queued before it goes in the same statement. */
  public boolean isHeartbeatDue(long now) {
    return now - nextHeartbeat >= 0;
  }

  void tick(long now) {
    if (isHeartbeatDue(now)) {
      if (lastHeartbeat.isDone()) {
        lastHeartbeat = submit(List.of(LockCommand.writable()));
      }
      // Kept in phase, so that they are a heartbeat apart on average and not a tick more.
      nextHeartbeat =
          now - Math.min(now - nextHeartbeat, LibraryThreads.TICK_NANOS) + heartbeatNanos;
    }
    flush(false);
    closeIfNoticeOver(false);
    batcher.deliverLeftovers();
  }

  /** Gives the session and its locks up. Never blocks. */
  public void lose(String reason) {
    state.lose(reason);
  }

  /** Ends the session at shutdown, or because it is idle. Never blocks. */
  void close() {
    state.end(SessionFailure.SHUT_DOWN, Lease.NOTICE_NANOS);
    wakeOwnThread();
  }

  /** Closes a session that has never had a user's lock. May block. */
  void discard() {
    close();
    closeConnection();
  }

  /**
   * Has a worker close the connection if it is time, and says whether it is.
   *
   * @param mayBlock whether the calling thread can do it if there is no worker
   */
  boolean closeIfNoticeOver(boolean mayBlock) {
    boolean over = state.isNoticeOver();
    if (over && !closing.get() && !threads.tryExecute(this::closeConnection) && mayBlock) {
      closeConnection();
    }
    return over;
  }

  private void closeConnection() {
    if (closing.getAndSet(true)) {
      return;
    }
    try {
      connection.close(failure() == SessionFailure.SHUT_DOWN && !batcher.hasStatementInFlight());
      batcher.deliverLeftovers();
      closed = true;
    } catch (RuntimeException | Error trouble) {
      closing.set(false);
      threads.report(trouble);
    }
  }

  boolean isClosed() {
    return closed;
  }
}
