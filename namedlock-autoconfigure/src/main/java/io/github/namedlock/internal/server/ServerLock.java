package io.github.namedlock.internal.server;

/** A lock that the server has confirmed, with no earlier holder still committing under it. */
public final class ServerLock {
  private final LockName name;
  private final LeasedSession channel;
  private final long grantedAt = System.nanoTime();

  ServerLock(LockName name, LeasedSession channel) {
    this.name = name;
    this.channel = channel;
  }

  public LockName name() {
    return name;
  }

  /** The session that has it. */
  public LeasedSession channel() {
    return channel;
  }

  public long ageNanos() {
    return System.nanoTime() - grantedAt;
  }
}
