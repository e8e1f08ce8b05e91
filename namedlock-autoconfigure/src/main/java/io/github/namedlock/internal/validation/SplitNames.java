package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.NameTemplate;
import io.github.namedlock.internal.server.Names;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Refuses any other use of the lock name of a job with partitions, as that would exclude no part.
 */
final class SplitNames {

  private final Map<String, LockedMethod> firstByTemplate = new ConcurrentHashMap<>();

  void check(LockedMethod method) {
    for (NameTemplate template : method.templates()) {
      LockedMethod other = firstByTemplate.putIfAbsent(template.text(), method);
      if (other != null
          && !other.method().equals(method.method())
          && (other.isSplit() || method.isSplit())) {
        throw new InvalidLockException(
            method.method(),
            "it shares the name "
                + Names.quote(template.text())
                + " with "
                + InvalidLockException.describe(other.method())
                + ", and a job with partitions has a lock for each part in place of that one",
            "Give one of them another lock name.");
      }
    }
  }
}
