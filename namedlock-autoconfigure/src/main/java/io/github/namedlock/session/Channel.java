package io.github.namedlock.session;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.session.SessionFailure.Kind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One session with its queue and its lease clock. Requests that arrive while a statement is in
 * flight go together in the next one.
 *
 * <p>The monitor guards the queue and is never held during I/O. One thread at a time is the driver:
 * it alone uses the session, and it completes the requests' futures.
 */
public final class Channel implements HelperSession {
  private static final int MAX_OPS_PER_STATEMENT = 2000;

  private record Request(List<Op> ops, CompletableFuture<Void> done) {}

  private final Session session;
  private final Threads threads;
  private final long trustedNanos;
  private final Consumer<Channel> onEnd;
  private final Set<String> held = ConcurrentHashMap.newKeySet();
  private final CompletableFuture<Void> closed = new CompletableFuture<>();

  private final Deque<Request> queue = new ArrayDeque<>();
  private List<Request> inFlight = List.of();
  private boolean driving;

  private volatile long trustedUntil;
  private volatile @Nullable SessionFailure end;

  /** {@code onEnd} runs on a worker, before the session is closed and its locks are freed. */
  Channel(Session session, Lease lease, Threads threads, Consumer<Channel> onEnd) {
    this.session = session;
    this.threads = threads;
    this.onEnd = onEnd;
    trustedNanos = lease.trusted().toNanos();
    trustedUntil = System.nanoTime() + trustedNanos;
  }

  public Session session() {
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
    if (end == null && System.nanoTime() - trustedUntil > 0) {
      lose(
          "the server has not answered for "
              + NANOSECONDS.toMillis(trustedNanos)
              + " ms, two thirds of namedlock.lease");
    }
    return end == null;
  }

  /** Why the session ended. Call only once it has. */
  public SessionFailure failure() {
    return requireNonNull(end);
  }

  @Override
  public synchronized CompletableFuture<Void> submit(List<Op> ops) {
    SessionFailure failure = end;
    if (failure != null) {
      return CompletableFuture.failedFuture(failure);
    }
    Request request = new Request(ops, new CompletableFuture<>());
    queue.add(request);
    return request.done();
  }

  @Override
  public void flush(boolean here) {
    synchronized (this) {
      if (driving || queue.isEmpty()) {
        return;
      }
      driving = true;
    }
    // A caller sends one statement at most, so that it never works off other threads' requests.
    if (!here || Threads.isVirtual() || sendBatch()) {
      threads.execute(this::drive);
    }
  }

  private void drive() {
    boolean more;
    do {
      more = sendBatch();
    } while (more);
  }

  /** Proves the session and checks that the server is writable, along with whatever is queued. */
  void beat() {
    submit(List.of(Op.writable()));
    flush(false);
  }

  /** Asks the server whether the session still has its locks. */
  public boolean confirm() {
    try {
      call(List.of(Op.writable()));
    } catch (SessionFailure e) {
      // A failed statement has either ended the session or been followed by one that proved it.
    }
    return isValid();
  }

  /** Sends one batch, and returns whether the caller is still the driver. */
  private boolean sendBatch() {
    List<Request> batch = new ArrayList<>();
    List<Op> ops = new ArrayList<>();
    synchronized (this) {
      while (!queue.isEmpty() && ops.size() < MAX_OPS_PER_STATEMENT) {
        if (!batch.isEmpty() && (waits(ops) || waits(queue.element().ops()))) {
          break;
        }
        Request request = queue.remove();
        batch.add(request);
        ops.addAll(request.ops());
      }
      inFlight = batch;
    }
    SessionFailure failure = attempt(ops);
    List<Runnable> answers = new ArrayList<>(batch.size());
    for (Request request : batch) {
      // After a failed batch each request goes alone, so that only the one at fault fails.
      SessionFailure own = failure != null && batch.size() > 1 ? attempt(request.ops()) : failure;
      answers.add(
          own == null
              ? () -> request.done().complete(null)
              : () -> request.done().completeExceptionally(own));
    }
    synchronized (this) {
      inFlight = List.of();
    }
    answers.forEach(Runnable::run);
    synchronized (this) {
      driving = !queue.isEmpty();
      return driving;
    }
  }

  /** A request that waits does so in its first op, and shares its statement with no other. */
  private static boolean waits(List<Op> ops) {
    return !ops.isEmpty() && ops.get(0).kind() == Op.Kind.WAIT;
  }

  /** Runs the ops. If that fails, their takes are undone and their releases are finished. */
  private @Nullable SessionFailure attempt(List<Op> ops) {
    try {
      run(ops);
      book(ops);
      return end;
    } catch (RuntimeException | Error e) {
      SessionFailure failure = SessionFailure.of(e);
      if (failure.kind() == Kind.LOST) {
        end(failure, false);
      } else {
        undo(ops, failure);
      }
      return end == null ? failure : end;
    }
  }

  private void run(List<Op> ops) {
    for (int from = 0; from < ops.size(); from += MAX_OPS_PER_STATEMENT) {
      if (!isValid()) {
        throw failure();
      }
      List<Op> statement = ops.subList(from, Math.min(ops.size(), from + MAX_OPS_PER_STATEMENT));
      long sentAt = System.nanoTime();
      if (waits(statement)) {
        // A session that waits has no user's lock, and is not silent in the server's eyes.
        trustedUntil = sentAt + SECONDS.toNanos(statement.get(0).argument()) + trustedNanos;
      }
      session.run(statement);
      trustedUntil = sentAt + trustedNanos;
    }
  }

  private void book(List<Op> ops) {
    for (Op op : ops) {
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
        case PEEK, ADDRESS -> {}
      }
    }
  }

  /**
   * A failed statement keeps the locks it had reached. A session holds each name at most once and
   * cannot release another's, so releasing every name in doubt leaves a known state.
   */
  private void undo(List<Op> ops, SessionFailure cause) {
    List<Op> releases = new ArrayList<>();
    for (Op op : ops) {
      boolean takes = op.kind() == Op.Kind.TAKE || op.kind() == Op.Kind.WAIT;
      if (op.kind() == Op.Kind.RELEASE || (takes && !held.contains(op.name()))) {
        releases.add(Op.release(op.name()));
      }
    }
    releases.add(Op.writable());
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

  /** Completes once the session has been closed. */
  CompletableFuture<Void> closed() {
    return closed;
  }

  private void end(SessionFailure failure, boolean healthy) {
    List<Request> unanswered = new ArrayList<>();
    boolean orderly;
    synchronized (this) {
      if (end != null) {
        return;
      }
      end = failure;
      orderly = healthy && inFlight.isEmpty();
      unanswered.addAll(inFlight);
      unanswered.addAll(queue);
      queue.clear();
    }
    threads.execute(
        () -> {
          try {
            onEnd.accept(this);
            unanswered.forEach(request -> request.done().completeExceptionally(failure));
          } finally {
            session.close(orderly);
            closed.complete(null);
          }
        });
  }
}
