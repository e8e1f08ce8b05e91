package io.github.namedlock.internal.core;

import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import org.jspecify.annotations.Nullable;

/**
 * Why a lock was not granted.
 *
 * @param holder the id of the session that has it, or 0
 * @param detail the cause in words, unless {@code holder} says it
 */
record Refusal(Reason reason, long holder, String detail, @Nullable Throwable cause) {

  enum Reason {
    BUSY,
    DEADLOCK,
    UNAVAILABLE,
    /** The name is in use as another kind of lock. */
    WRONG_KIND,
    /** The caller was interrupted or cancelled. */
    ABANDONED
  }

  static final Refusal DEADLOCK =
      new Refusal(
          Reason.DEADLOCK,
          0,
          "its holder is waiting, directly or through others, for a lock that this caller has",
          null);
  static final Refusal ABANDONED = new Refusal(Reason.ABANDONED, 0, "", null);

  static final Refusal SHUT_DOWN = unavailable(SessionFailure.SHUT_DOWN);
  static final Refusal NO_ANSWER =
      new Refusal(Reason.UNAVAILABLE, 0, "the server does not answer", null);
  static final Refusal COMMITTING = busy("its last holder is still committing");

  static final Refusal BEING_READ = busy("readers have it");
  static final Refusal WRITER_WAITS = busy("a writer is waiting for its readers to end");
  static final Refusal NO_READER_SLOT =
      busy(LockKind.READER_SLOTS + " other nodes are reading under it, which is the limit");

  static Refusal noPermit(int permits) {
    return busy("all of its " + permits + " permits are in use");
  }

  static Refusal wrongKind(LockKind inUse, LockKind wanted) {
    return new Refusal(
        Reason.WRONG_KIND,
        0,
        "is in use on this node as "
            + inUse.describe()
            + ", so it cannot be taken as "
            + wanted.describe(),
        null);
  }

  static Refusal heldBy(long holder) {
    return new Refusal(Reason.BUSY, holder, "another session has it", null);
  }

  /** Called under the monitor. */
  static Refusal heldHere(LocalHold hold) {
    Thread thread = hold.thread();
    String who =
        thread == null ? "this node" : "thread " + Names.quote(thread.getName()) + " of this node";
    return busy("it is held by " + who + " on connection " + hold.serverLock().session().id());
  }

  static Refusal tooManyWaiters(int limit) {
    return busy(
        limit
            + " callers on this node are waiting for it already, the limit of"
            + " namedlock.max-waiters");
  }

  private static Refusal busy(String detail) {
    return new Refusal(Reason.BUSY, 0, detail, null);
  }

  static Refusal unavailable(SessionFailure failure) {
    return new Refusal(Reason.UNAVAILABLE, 0, failure.reason(), failure.getCause());
  }
}
