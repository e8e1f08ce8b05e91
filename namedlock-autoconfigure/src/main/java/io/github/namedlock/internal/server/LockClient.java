package io.github.namedlock.internal.server;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.LockHolder;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * All the server sessions of one node. Nothing here blocks unless a method says so, and nothing is
 * opened until the first request.
 */
public final class LockClient implements AutoCloseable {

  /** One to take locks, one to wait and one to find deadlocks. */
  public static final int FEWEST_CONNECTIONS = 3;

  private final Lease lease;
  private final OpenSessions sessions;
  private final SharedSession shared;
  private final SharedSession markers;
  private final SpareSessions spares;
  private final NodeBadges badges;

  public LockClient(ServerSettings settings, LibraryThreads threads) {
    lease = settings.lease();
    sessions = new OpenSessions(settings, threads);
    shared = new SharedSession(SharedSession.Purpose.LOCKS, sessions, lease, threads);
    int most = settings.maxConnections();
    if (most > FEWEST_CONNECTIONS) {
      SharedSession own =
          new SharedSession(SharedSession.Purpose.MARKERS, sessions, lease, threads);
      threads.onTick(own::tick);
      markers = own;
      spares = new SpareSessions(sessions, threads, () -> most - (own.isWanted() ? 2 : 1));
    } else {
      markers = shared;
      spares = new SpareSessions(sessions, threads, () -> most - 1);
    }
    badges = new NodeBadges(settings.node());
    threads.onTick(spares::tick);
    threads.onTick(shared::tick);
    threads.onTick(sessions::tick);
  }

  public Lease lease() {
    return lease;
  }

  /** The server's spelling rules, once it has been reached. */
  public @Nullable Spelling spelling() {
    return shared.spelling();
  }

  /** The shared session, or the outcome of one attempt to open it. */
  public CompletableFuture<LeasedSession> connect() {
    return shared.connect();
  }

  /** The shared session, if there is one now. */
  public @Nullable LeasedSession current() {
    return shared.current();
  }

  /**
   * Where jobs keep their markers. If the budget allows, that is a session of its own, because
   * MariaDB slows down with the number of names that a session holds.
   */
  public SharedSession markerSession() {
    return markers;
  }

  /** Why a session that was asked for, for locks or for markers, is missing. Null if none is. */
  public @Nullable SessionFailure failure() {
    SessionFailure failure = shared.failure();
    return failure != null ? failure : markers.failure();
  }

  /** Gives a task a turn on a spare session, unless it has had one. It may be called again. */
  public void schedule(SpareTask<?> task) {
    spares.add(task);
  }

  /** Asks for the id of the session that has each name, or 0. Blocks. */
  public List<Long> holderIds(Function<Spelling, List<String>> names) {
    for (boolean firstTry = true; ; firstTry = false) {
      LeasedSession session = Futures.join(connect());
      List<LockCommand> peeks =
          names.apply(requireNonNull(spelling())).stream().map(LockCommand::peek).toList();
      try {
        session.call(peeks);
        return peeks.stream().map(LockCommand::answer).toList();
      } catch (SessionFailure failure) {
        // A session can have been dead for a second unnoticed.
        if (session.isValid() || !firstTry) {
          throw failure;
        }
      }
    }
  }

  /** Says who is behind a session id, as far as that can be learnt. Blocks, and never fails. */
  public LockHolder describe(long id) {
    LeasedSession session = current();
    return session == null ? new LockHolder(id, null, null) : badges.describe(session, id);
  }

  public int connections() {
    return sessions.count();
  }

  /** Whether there are too few spare sessions for all that wants one. */
  public boolean isCrowded() {
    return spares.isCrowded();
  }

  /** How many names are polled because no session is free to wait for them. */
  public int polled() {
    return spares.queuedWaits();
  }

  /**
   * Closes every session, and blocks meanwhile. The next request connects again.
   *
   * @return whether a session had been asked for
   */
  public boolean disconnect() {
    boolean wanted = shared.letGo(false);
    markers.letGo(false);
    sessions.closeAll();
    return wanted;
  }

  @Override
  public void close() {
    shared.letGo(true);
    markers.letGo(true);
    sessions.closeAll();
  }
}
