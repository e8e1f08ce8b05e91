package io.github.namedlock.internal.method;

import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.tx.MethodTransaction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A call of a locked method that is yet to get its locks.
 *
 * @param target null for a static method
 * @param transaction what the advice between here and the method's code will do
 */
@SuppressWarnings("ArrayRecordComponent") // The arguments are passed on, and never compared.
record MethodCall(
    LockedMethod method,
    @Nullable Object target,
    @Nullable Object[] arguments,
    MethodTransaction transaction,
    Body body) {

  /** The rest of the call. A publisher's runs once for each subscription, on another thread. */
  interface Body {
    @Nullable Object proceed() throws Throwable;
  }

  List<LockRequest.Name> names() {
    return method.names(target, arguments);
  }
}
