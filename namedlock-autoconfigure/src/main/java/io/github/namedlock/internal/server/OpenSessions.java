package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** Opens a node's sessions, and attends to each until its connection has been closed. */
final class OpenSessions {

  private final ServerSettings settings;
  private final LibraryThreads threads;
  private final List<LeasedSession> sessions = new CopyOnWriteArrayList<>();

  private volatile boolean openingAllowed;

  OpenSessions(ServerSettings settings, LibraryThreads threads) {
    this.settings = settings;
    this.threads = threads;
  }

  /**
   * Opens a session whose own thread is the current one. {@code prepare} runs before any request.
   */
  LeasedSession open(Consumer<LockConnection> prepare) {
    String node = settings.node().get();
    LockConnection connection = settings.factory().open();
    LeasedSession session = null;
    try {
      prepare.accept(connection);
      session = new LeasedSession(connection, settings.lease(), threads);
      sessions.add(session);
      if (!openingAllowed) {
        throw SessionFailure.SHUT_DOWN;
      }
      session.call(NodeBadges.badge(connection.id(), node));
      return session;
    } catch (RuntimeException | Error e) {
      if (session == null) {
        connection.close(false);
      } else {
        session.discard();
      }
      throw e;
    }
  }

  /** Lets sessions be opened, until the next {@link #closeAll}. */
  void allowOpening() {
    openingAllowed = true;
  }

  int count() {
    return (int) sessions.stream().filter(LeasedSession::isValid).count();
  }

  void tick(long now) {
    sessions.removeIf(LeasedSession::isClosed);
    sessions.forEach(session -> session.tick(now));
  }

  /** Ends every session, and waits until it is closed or a second after its notice. */
  void closeAll() {
    openingAllowed = false;
    List<LeasedSession> open = List.copyOf(sessions);
    open.forEach(LeasedSession::close);
    long deadline = System.nanoTime() + Lease.NOTICE_NANOS + SECONDS.toNanos(1);
    while (!open.stream().allMatch(LeasedSession::isClosed) && deadline - System.nanoTime() > 0) {
      open.forEach(session -> session.closeIfNoticeOver(false));
      Futures.sleep(2);
    }
  }
}
