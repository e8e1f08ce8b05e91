package io.github.namedlock.internal.server;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One try for a lock on one session and, if it succeeds, that lock until its release. One thread at
 * a time changes it.
 */
public final class ServerLock {

  private final LockName name;
  private final LeasedSession session;
  private final LockCommand take;
  private final LockCommand guard;
  private final CompletableFuture<Void> answered;
  private @Nullable CompletableFuture<Void> released;

  /** {@code answered} is that of the request which has both commands. */
  ServerLock(
      LockName name,
      LeasedSession session,
      LockCommand take,
      LockCommand guard,
      CompletableFuture<Void> answered) {
    this.name = name;
    this.session = session;
    this.take = take;
    this.guard = guard;
    this.answered = answered;
  }

  /** Queues a try that does not wait. */
  public static ServerLock take(LockName name, LeasedSession session) {
    LockCommand take = LockCommand.take(name.onServer());
    LockCommand guard = LockCommand.isFree(name.guard());
    return new ServerLock(name, session, take, guard, session.submit(List.of(take, guard)));
  }

  static ServerLock waitFor(LockName name, LeasedSession session, long seconds) {
    LockCommand wait = LockCommand.waitFor(name.onServer(), seconds);
    LockCommand guard = LockCommand.isFree(name.guard());
    // The server can have turned read-only during the wait.
    List<LockCommand> commands = List.of(wait, guard, LockCommand.writable());
    return new ServerLock(name, session, wait, guard, session.submit(commands));
  }

  public LockName name() {
    return name;
  }

  public LeasedSession session() {
    return session;
  }

  /** Fails with a {@link SessionFailure} if the server gave no answer. */
  public CompletableFuture<Void> answered() {
    return answered;
  }

  /** Whether the session got the name, which must then be released whether it is used or not. */
  public boolean wasGranted() {
    return answered.isDone() && !answered.isCompletedExceptionally() && take.granted();
  }

  /** Whether it was granted while the last holder's commit guard was still in use. */
  public boolean metCommitGuard() {
    return wasGranted() && guard.answer() != 1;
  }

  /** After a refusal, the id of the session in the way, or 0 if that is not known. */
  public long holderId() {
    return Math.max(0, take.answer());
  }

  /** Whether work may start under it. */
  public boolean isUsable() {
    return wasGranted() && !metCommitGuard() && released == null && session.isValid();
  }

  /** Queues the release, once. It fails if the session did not have the lock to the end. */
  public CompletableFuture<Void> release() {
    if (released == null) {
      released = session.release(name.onServer());
    }
    return released;
  }
}
