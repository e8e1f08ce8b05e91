package io.github.namedlock.internal.server;

/** A lock that the server has confirmed, with no earlier holder still committing under it. */
public final class Grant {
  private final LockName name;
  private final Channel channel;
  private final long grantedAt = System.nanoTime();

  Grant(LockName name, Channel channel) {
    this.name = name;
    this.channel = channel;
  }

  public LockName name() {
    return name;
  }

  /** The session that has it. */
  public Channel channel() {
    return channel;
  }

  public long ageNanos() {
    return System.nanoTime() - grantedAt;
  }
}
