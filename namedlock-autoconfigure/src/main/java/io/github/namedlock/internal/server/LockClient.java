package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.LockHolder;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * All the server sessions of one node. Nothing here blocks unless a method is told that it may, and
 * nothing is opened until the first request.
 */
public final class LockClient implements AutoCloseable {
  /** How long a caller waits for one attempt to connect. */
  public static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);

  private static final long TICK_NANOS = MILLISECONDS.toNanos(50);

  /** Hears from the sessions, on the library's threads. It must not block. */
  public interface Client {
    /** A wait got its lock, which the client must use or release. */
    void granted(ServerWait wait, LockName name, ServerLock grant);

    /** A wait's statement failed on a live session. The wait goes on. */
    void waitFailed(ServerWait wait, LockName name, SessionFailure failure);

    /** There is no session for a wait, so now is the time to try without waiting. */
    void poll(LockName name);

    /**
     * A session has been given up, but is not closed yet.
     *
     * @return completes when no work is running under its locks
     */
    CompletableFuture<?> ended(LeasedSession channel);
  }

  /** Called on the timer thread twenty times a second, once the node has used the server. */
  @FunctionalInterface
  public interface Ticker {
    /** With a heartbeat, {@code beat} is the shared session: what is submitted goes along. */
    void tick(@Nullable HelperSession beat);
  }

  /**
   * The answer to a take.
   *
   * @param holder without a grant, the id of the session in the way, or 0 if that is not known
   */
  public record Answer(@Nullable ServerLock grant, long holder) {}

  private final LockConnection.Factory factory;
  private final Lease lease;
  private final Supplier<String> node;
  private final LibraryThreads threads;
  private final Client client;
  private final SharedSession shared;
  private final SpareSessions spares;
  private final Holders holders = new Holders();
  private final List<Ticker> tickers = new CopyOnWriteArrayList<>();
  private final AtomicBoolean started = new AtomicBoolean();
  private long nextBeat = System.nanoTime();

  /** How a node reaches its server. {@code node} is its name for others, and may block. */
  public record Settings(
      LockConnection.Factory factory, Lease lease, int maxConnections, Supplier<String> node) {}

  public LockClient(Settings settings, LibraryThreads threads, Client client) {
    this.factory = settings.factory();
    this.lease = settings.lease();
    this.node = settings.node();
    this.threads = threads;
    this.client = client;
    shared = new SharedSession(() -> open(true), lease, threads);
    spares = new SpareSessions(() -> open(false), threads, settings.maxConnections() - 1);
  }

  private LeasedSession open(boolean withNames) {
    String name = node.get();
    LockConnection session = factory.open();
    LeasedSession channel = new LeasedSession(session, lease, threads, client::ended);
    try {
      if (withNames) {
        session.names();
      }
      channel.call(Holders.badge(session.id(), name));
      return channel;
    } catch (RuntimeException e) {
      channel.close();
      throw e;
    }
  }

  public Lease lease() {
    return lease;
  }

  /** The server's spelling rules, once it has been reached. */
  public @Nullable Names names() {
    return shared.names();
  }

  /** The shared session, or the outcome of one attempt to open it. */
  public CompletableFuture<LeasedSession> connect() {
    if (started.compareAndSet(false, true)) {
      threads.every(TICK_NANOS, this::tick);
    }
    return shared.connect();
  }

  /** The shared session, if there is one now. */
  public @Nullable LeasedSession current() {
    return shared.current();
  }

  /** How long the shared session has been open. Meaningless while there is none. */
  public Duration uptime() {
    return Duration.ofNanos(System.nanoTime() - shared.connectedAt());
  }

  /** Why there is no shared session, or null if there is one or none was asked for. */
  public @Nullable SessionFailure failure() {
    return shared.failure();
  }

  /** Queues a take without waiting, to be sent by the next {@link #flush}. */
  public CompletableFuture<Answer> take(LockName name) {
    return onShared(channel -> take(name, channel));
  }

  private CompletableFuture<Answer> take(LockName name, LeasedSession channel) {
    LockCommand take = LockCommand.take(name.onServer());
    LockCommand guard = LockCommand.isFree(name.guard());
    return channel
        .submit(List.of(take, guard))
        .thenCompose(
            done -> {
              if (!take.granted()) {
                return CompletableFuture.completedFuture(new Answer(null, take.answer()));
              }
              ServerLock grant = new ServerLock(name, channel);
              return guard.answer() == 1
                  ? CompletableFuture.completedFuture(new Answer(grant, 0))
                  : giveWay(grant);
            });
  }

  /** A guard in use means that the previous holder is still committing. It counts as the holder. */
  private CompletableFuture<Answer> giveWay(ServerLock grant) {
    LockCommand committer = LockCommand.peek(grant.name().guard());
    grant.channel().submit(List.of(committer));
    CompletableFuture<Boolean> released = release(grant, false);
    grant.channel().flush(false);
    return released.thenApply(held -> new Answer(null, committer.answer()));
  }

  /**
   * A session can have been dead for a second unnoticed, so a request gets one try on a new one. It
   * must make new ops for that: the old session may yet answer the first.
   */
  private <T> CompletableFuture<T> onShared(Function<LeasedSession, CompletableFuture<T>> request) {
    LeasedSession channel = shared.current();
    if (channel == null) {
      return connectAndSend(request);
    }
    return request
        .apply(channel)
        .exceptionallyCompose(
            error ->
                channel.isValid()
                    ? CompletableFuture.failedFuture(error)
                    : connectAndSend(request));
  }

  private <T> CompletableFuture<T> connectAndSend(
      Function<LeasedSession, CompletableFuture<T>> request) {
    return connect()
        .thenCompose(
            channel -> {
              CompletableFuture<T> sent = request.apply(channel);
              channel.flush(false);
              return sent;
            });
  }

  /**
   * Releases a lock. On the shared session that waits for the next {@link #flush}.
   *
   * @param here whether the calling thread can afford to send a statement itself
   * @return whether the session had the lock to the end
   */
  public CompletableFuture<Boolean> release(ServerLock grant, boolean here) {
    LeasedSession channel = grant.channel();
    boolean spare = channel != shared.current();
    CompletableFuture<Boolean> released =
        channel
            .submit(List.of(LockCommand.releaseHeld(grant.name().onServer())))
            .handle(
                (done, error) -> {
                  // A release that fails is finished by the channel, or ends the session.
                  boolean alive = error == null || channel.isValid();
                  if (spare && alive) {
                    spares.giveBack(channel);
                  }
                  return alive;
                });
    if (spare) {
      channel.flush(here);
    }
    return released;
  }

  /** Sends what is queued on the shared session, on this thread if {@code here} allows it. */
  public void flush(boolean here) {
    LeasedSession channel = shared.current();
    if (channel != null) {
      channel.flush(here);
    }
  }

  /** Starts waiting for a name on the server, until it is granted or cancelled. */
  public ServerWait waitFor(LockName name, long deadline) {
    return spares.addOrResume(new ServerWait(spares, name, deadline, client, lease));
  }

  /** Starts showing the server that the holder of some locks waits for another. */
  public Errand probe(List<LockName> held, LockName wanted, Runnable onDeadlock) {
    Errand probe = new DeadlockProbe(spares, held, wanted, onDeadlock);
    spares.add(probe);
    return probe;
  }

  /** Whether a session id is one of this node's waiting sessions. */
  public boolean isSpare(long id) {
    return spares.has(id);
  }

  /** Asks who has a lock. */
  public CompletableFuture<Optional<LockHolder>> holder(LockName name) {
    return onShared(channel -> holders.find(channel, name));
  }

  /** Says who is behind a session id, as far as that can be learnt. Never fails. */
  public CompletableFuture<LockHolder> describe(long id) {
    LeasedSession channel = shared.current();
    return channel == null
        ? CompletableFuture.completedFuture(new LockHolder(id, null, null))
        : holders.describe(channel, id);
  }

  public int connections() {
    return (shared.current() == null ? 0 : 1) + spares.size();
  }

  /** How many names are polled because no session is free to wait for them. */
  public int polled() {
    return spares.polled();
  }

  public void onTick(Ticker ticker) {
    tickers.add(ticker);
  }

  private void tick() {
    LeasedSession channel = shared.current();
    long now = System.nanoTime();
    boolean beat = now - nextBeat >= 0;
    if (beat) {
      // Kept in phase, so that beats are a heartbeat apart on average and not a tick more.
      nextBeat = now - Math.min(now - nextBeat, TICK_NANOS) + lease.heartbeat().toNanos();
    }
    for (Ticker ticker : tickers) {
      try {
        ticker.tick(beat ? channel : null);
      } catch (RuntimeException e) {
        new BackgroundLog(LockClient.class).warn("Could not attend to scheduled jobs", e);
      }
    }
    if (channel == null) {
      shared.keepAlive();
    } else if (beat) {
      channel.beat();
    }
    spares.tick(beat);
  }

  @Override
  public void close() {
    shared.close();
    spares.close();
  }
}
