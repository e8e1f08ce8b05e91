package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.Weaving;

/** What a locked method loses in a call that passes its bean's proxy by. */
final class Bypass {

  private Bypass() {}

  static boolean needsProxy(LockedMethod method) {
    return !method.isWoven() || method.needsTransactionProxy();
  }

  static InvalidLockException refusal(LockedMethod method, String how, String fix) {
    return method.isWoven()
        ? new InvalidLockException(
            method.method(),
            how + ". That is locked, but passes by the proxy that starts its @Transactional",
            fix
                + " Or weave transactions too, with @EnableTransactionManagement(mode ="
                + " AdviceMode.ASPECTJ).")
        : new InvalidLockException(
            method.method(),
            how + ". That passes by the proxy that takes the lock",
            fix + Weaving.asFix(method.method()));
  }
}
