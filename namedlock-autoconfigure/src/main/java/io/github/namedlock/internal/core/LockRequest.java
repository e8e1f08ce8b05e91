package io.github.namedlock.internal.core;

import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.Spelling;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What one call asks for.
 *
 * @param names the names before prefixing, in any order and with any repeats
 */
public record LockRequest(List<Name> names, LockOptions options, Duration timeout) {
  /** The most locks that one call can take. MariaDB slows with each name that a session has. */
  public static final int MAX_NAMES = 10_000;

  /** A name, and what to count it under in metrics. */
  public record Name(String text, String label) {
    public Name {
      Names.check(text);
    }
  }

  /** A name as the server spells it, and how it is wanted. */
  record Lock(LockName name, String label, LockOptions options) {
    LockKind kind() {
      return LockKind.of(options);
    }

    boolean reads() {
      return options.mode() == LockMode.READ;
    }
  }

  public LockRequest {
    checkCount(names.size());
  }

  public static void checkCount(long count) {
    if (count > MAX_NAMES) {
      throw new IllegalArgumentException(
          "One call can take " + MAX_NAMES + " locks, but this one names " + count);
    }
  }

  /** The distinct locks in their global order. */
  List<Lock> resolve(Spelling spelling) {
    if (names.size() == 1) {
      return List.of(lock(names.get(0), spelling));
    }
    Map<LockName, Lock> locks = new TreeMap<>();
    for (Name name : names) {
      Lock lock = lock(name, spelling);
      locks.putIfAbsent(lock.name(), lock);
    }
    return List.copyOf(locks.values());
  }

  private Lock lock(Name name, Spelling spelling) {
    return new Lock(spelling.of(name.text(), options.prefixed()), name.label(), options);
  }
}
