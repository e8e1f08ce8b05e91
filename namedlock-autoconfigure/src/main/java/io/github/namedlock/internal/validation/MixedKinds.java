package io.github.namedlock.internal.validation;

import io.github.namedlock.LockOptions;
import io.github.namedlock.internal.core.LockKind;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.NameTemplate;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.tx.ReservedNames;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Refuses annotations that use one name as two kinds of lock, which would not exclude each other.
 */
final class MixedKinds {

  /** The names that have no expression, so that calls in code can be checked against them too. */
  final Map<ReservedNames.PlainName, LockKind> plainNames = new ConcurrentHashMap<>();

  private final Map<ReservedNames.PlainName, LockedMethod> firstByShape = new ConcurrentHashMap<>();

  void check(LockedMethod method) {
    LockOptions options = method.options();
    for (NameTemplate template : method.templates()) {
      ReservedNames.PlainName shape =
          new ReservedNames.PlainName(template.shape(), options.prefixed());
      LockedMethod other = firstByShape.putIfAbsent(shape, method);
      if (other != null && !LockKind.of(other.options()).equals(LockKind.of(options))) {
        throw new InvalidLockException(
            method.method(),
            "it uses "
                + Names.quote(template.text())
                + " as "
                + LockKind.of(options).describe()
                + ", and "
                + InvalidLockException.describe(other.method())
                + " uses that name as "
                + LockKind.of(other.options()).describe(),
            "Give both the same permits, or both a mode of READ or WRITE, or one another name.");
      }
      if (!template.text().contains("#{")) {
        plainNames.put(shape, LockKind.of(options));
      }
    }
  }
}
