package io.github.namedlock;

import org.jspecify.annotations.Nullable;

/**
 * The server session that has a lock.
 *
 * @param connectionId its id, as in {@code SHOW PROCESSLIST}
 * @param node {@code application@host/pid}, if the holder uses this library
 * @param address where it connected from, if the server shows that to this user
 */
public record LockHolder(long connectionId, @Nullable String node, @Nullable String address) {

  @Override
  public String toString() {
    return "connection "
        + connectionId
        + (node == null ? "" : " of " + node)
        + (address == null ? "" : " from " + address);
  }
}
