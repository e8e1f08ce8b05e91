package io.github.namedlock.internal.core;

import io.github.namedlock.LockOptions;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.Names;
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
  /** The most locks that one call can take. */
  public static final int MAX_NAMES = 100_000;

  /** A name, and what to count it under in metrics. */
  public record Name(String text, String label) {
    public Name {
      Names.check(text);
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

  /** The distinct locks in their global order, each with its label. */
  List<Map.Entry<LockName, String>> resolve(Names spelling) {
    if (names.size() == 1) {
      return List.of(
          Map.entry(spelling.of(names.get(0).text(), options.prefixed()), names.get(0).label()));
    }
    Map<LockName, String> locks = new TreeMap<>();
    for (Name name : names) {
      locks.putIfAbsent(spelling.of(name.text(), options.prefixed()), name.label());
    }
    return List.copyOf(locks.entrySet());
  }
}
