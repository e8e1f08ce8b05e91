package io.github.namedlock.internal.server;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.internal.server.SessionFailure.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One session with its lease clock, and the record of which names it holds. Any thread may call it.
 * Statements are run by its {@link Batcher}'s driver, one at a time.
 */
public final class LeasedSession implements HelperSession {
  private final LockConnection session;
  private final LibraryThreads threads;
  private final long trustedNanos;
  private final Function<LeasedSession, CompletableFuture<?>> onEnd;
  private final Set<String> held = ConcurrentHashMap.newKeySet();
  private final CompletableFuture<Void> noticeOver = new CompletableFuture<>();
  private final CompletableFuture<Void> closed = new CompletableFuture<>();

  private final AtomicReference<@Nullable SessionFailure> end = new AtomicReference<>();
  private final Batcher batcher;

  private volatile long trustedUntil;
  private CompletableFuture<?> lastBeat = CompletableFuture.completedFuture(null);
  private long lastBeatAt;

  /** {@code onEnd} is {@link LockClient.Client#ended}, and runs on a worker. */
  LeasedSession(
      LockConnection session,
      Lease lease,
      LibraryThreads threads,
      Function<LeasedSession, CompletableFuture<?>> onEnd) {
    this.session = session;
    this.threads = threads;
    this.onEnd = onEnd;
    batcher = new Batcher(this::attempt, threads);
    trustedNanos = lease.trusted().toNanos();
    trustedUntil = System.nanoTime() + trustedNanos;
  }

  public LockConnection session() {
    return session;
  }

  @Override
  public long id() {
    return session.id();
  }

  @Override
  public boolean holds(String name) {
    return held.contains(name);
  }

  /** Whether this session's locks can be relied on. Once false, always false. */
  public boolean isValid() {
    if (end.get() == null && System.nanoTime() - trustedUntil > 0) {
      lose(
          "the server has not answered for "
              + NANOSECONDS.toMillis(trustedNanos)
              + " ms, two thirds of namedlock.lease");
    }
    return end.get() == null;
  }

  /** Why the session ended. Call only once it has. */
  public SessionFailure failure() {
    return requireNonNull(end.get());
  }

  @Override
  public CompletableFuture<Void> submit(List<LockCommand> ops) {
    return batcher.submit(ops);
  }

  @Override
  public void flush(boolean here) {
    batcher.flush(here);
  }

  /**
   * Proves the session and checks that the server is writable, along with whatever is queued. Only
   * the timer calls it.
   */
  void beat() {
    if (lastBeat.isDone()) {
      lastBeat = submit(List.of(LockCommand.writable()));
      lastBeatAt = System.nanoTime();
    } else if (isValid() && System.nanoTime() - lastBeatAt > trustedNanos) {
      // Statements still renew the lease, for locks that nobody can be told of or release.
      lose("the thread that passes the server's answers on is blocked");
    }
    flush(false);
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

  /** Runs the ops. If that fails, their takes are undone and their releases are finished. */
  private @Nullable SessionFailure attempt(List<LockCommand> ops) {
    try {
      run(ops);
      book(ops);
      return end.get();
    } catch (RuntimeException | Error e) {
      SessionFailure failure = SessionFailure.of(e);
      if (failure.kind() == Kind.LOST) {
        end(failure, false);
      } else {
        undo(ops, failure);
      }
      return Objects.requireNonNullElse(end.get(), failure);
    }
  }

  private void run(List<LockCommand> ops) {
    for (int from = 0; from < ops.size(); from += Batcher.MAX_OPS_PER_STATEMENT) {
      if (!isValid()) {
        throw failure();
      }
      List<LockCommand> statement =
          ops.subList(from, Math.min(ops.size(), from + Batcher.MAX_OPS_PER_STATEMENT));
      long sentAt = System.nanoTime();
      if (LockCommand.waits(statement)) {
        // A session that waits has no user's lock, and is not silent in the server's eyes.
        trustedUntil = sentAt + SECONDS.toNanos(statement.get(0).argument()) + trustedNanos;
      }
      try {
        session.run(statement);
      } catch (SessionFailure failure) {
        if (failure.kind() == Kind.LOST) {
          // Its locks are gone, so a notice would only delay the next session.
          noticeOver.complete(null);
        }
        throw failure;
      }
      trustedUntil = sentAt + trustedNanos;
    }
  }

  private void book(List<LockCommand> ops) {
    for (LockCommand op : ops) {
      switch (op.kind()) {
        case TAKE, WAIT -> {
          if (op.granted()) {
            held.add(op.name());
          }
        }
        case RELEASE -> {
          if (held.remove(op.name()) && op.answer() != 1) {
            lose("the server says that the session did not have " + Names.quote(op.name()));
          }
        }
        case WRITABLE -> {
          if (op.answer() != 1) {
            lose("the server became read-only");
          }
        }
        case PEEK, IS_FREE, ADDRESS -> {}
      }
    }
  }

  /**
   * A failed statement keeps the locks it had reached. A session holds each name at most once and
   * cannot release another's, so releasing every name in doubt leaves a known state.
   */
  private void undo(List<LockCommand> ops, SessionFailure cause) {
    List<LockCommand> releases = new ArrayList<>();
    for (LockCommand op : ops) {
      boolean takes = op.kind() == LockCommand.Kind.TAKE || op.kind() == LockCommand.Kind.WAIT;
      if (op.kind() == LockCommand.Kind.RELEASE || (takes && !held.contains(op.name()))) {
        releases.add(LockCommand.release(op.name()));
      }
    }
    releases.add(LockCommand.writable());
    try {
      run(releases);
      releases.forEach(release -> held.remove(release.name()));
      book(releases);
    } catch (RuntimeException | Error e) {
      SessionFailure second = SessionFailure.of(e);
      end(
          second.kind() == Kind.LOST
              ? second
              : new SessionFailure(Kind.LOST, cause.reason(), cause.getCause()),
          false);
    }
  }

  /** Gives the session and its locks up. Never blocks. */
  public void lose(String reason) {
    end(new SessionFailure(Kind.LOST, reason), false);
  }

  /** Ends the session at shutdown, or because it is idle. Never blocks. */
  void close() {
    end(SessionFailure.shutDown(), true);
  }

  /**
   * Once the session has ended, completes when another may take its place: after the holders'
   * notice, or as long from now if a callback holds that up.
   */
  CompletableFuture<Void> replaceable() {
    CompletableFuture<Void> replaceable = noticeOver.copy();
    threads.after(Lease.NOTICE.toNanos(), () -> replaceable.complete(null));
    return replaceable;
  }

  /** Completes once the session has been closed. */
  CompletableFuture<Void> closed() {
    return closed;
  }

  private void end(SessionFailure failure, boolean healthy) {
    if (!end.compareAndSet(null, failure)) {
      return;
    }
    Batcher.Remains remains = batcher.close(failure);
    threads.execute(
        () -> {
          try {
            onEnd.apply(this).thenRun(() -> noticeOver.complete(null));
            remains.settle().run();
            // The server may still hear us, and then closing hands the locks to the next node.
            noticeOver.get(Lease.NOTICE.toNanos(), NANOSECONDS);
          } catch (TimeoutException | ExecutionException e) {
            // A holder that does not stop cannot keep its lock from the other nodes.
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
          } finally {
            noticeOver.complete(null);
            session.close(healthy && !remains.statementInFlight());
            closed.complete(null);
          }
        });
  }
}
