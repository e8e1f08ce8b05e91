package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.List;

/** Waits on the server for a busy name, so that it is handed over the moment it is free. */
public final class ServerWait extends Errand {
  private final LockName name;
  private final LockClient.Client client;
  private final long sliceSeconds;
  private volatile long deadline;

  ServerWait(
      SpareSessions spares, LockName name, long deadline, LockClient.Client client, Lease lease) {
    super(spares);
    this.name = name;
    this.deadline = deadline;
    this.client = client;
    sliceSeconds = lease.sliceSeconds();
  }

  /** Notes another local waiter. The deadline only keeps a slice from running far too long. */
  public void extendTo(long deadline) {
    if (deadline - this.deadline > 0) {
      this.deadline = deadline;
    }
  }

  /** Goes on in place of a new wait, if that is for the same name. */
  boolean takeOver(ServerWait other) {
    if (!name.equals(other.name)) {
      return false;
    }
    resume();
    extendTo(other.deadline);
    return true;
  }

  @Override
  Turn turn(LeasedSession channel) {
    long wanted = isCrowded() ? 1 : NANOSECONDS.toSeconds(deadline - System.nanoTime()) + 1;
    LockCommand wait =
        LockCommand.waitFor(name.onServer(), Math.max(1, Math.min(sliceSeconds, wanted)));
    LockCommand guard = LockCommand.isFree(name.guard());
    try {
      channel.call(List.of(wait, guard, LockCommand.writable()));
      if (!wait.granted()) {
        return Turn.AGAIN;
      }
      if (guard.answer() != 1) {
        // The previous holder is still committing.
        channel.call(List.of(LockCommand.release(name.onServer())));
        pause(10);
        return Turn.AGAIN;
      }
    } catch (SessionFailure failure) {
      if (channel.isValid()) {
        client.waitFailed(this, name, failure);
      }
      return Turn.AGAIN;
    }
    spares.retire(this);
    client.granted(this, name, new ServerLock(name, channel));
    return Turn.SESSION_TAKEN;
  }

  @Override
  void poll() {
    client.poll(name);
  }
}
