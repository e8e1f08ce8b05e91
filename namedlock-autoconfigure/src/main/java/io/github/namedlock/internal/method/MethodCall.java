package io.github.namedlock.internal.method;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.jobs.RunClaimer;
import io.github.namedlock.internal.jobs.RunPart;
import io.github.namedlock.internal.jobs.RunTag;
import io.github.namedlock.internal.tx.LockedCall;
import io.github.namedlock.internal.tx.MethodTransaction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A call of a locked method that is yet to get its locks.
 *
 * @param target null for a static method
 * @param transaction what the advice between here and the method's code will do
 * @param body the rest of the call. It runs once for each subscription to a publisher, or part of a
 *     run
 * @param part what it does of a job's run, or null if it is an ordinary call
 */
@SuppressWarnings("ArrayRecordComponent") // The arguments are passed on, and never compared.
record MethodCall(
    LockedMethod method,
    @Nullable Object target,
    @Nullable Object[] arguments,
    MethodTransaction transaction,
    RunTag.Work body,
    @Nullable RunPart part) {

  List<LockRequest.Name> names() {
    List<LockRequest.Name> names = method.names(target, arguments);
    return part == null
        ? names
        : names.stream()
            .map(name -> new LockRequest.Name(part.lockName(name.text()), name.label()))
            .toList();
  }

  /** Null unless the scheduler, or {@code runNow}, has made this call. */
  @Nullable RunClaimer claimer() {
    RunTag tag = method.isJob() ? RunTag.of(target, method.method) : null;
    if (tag == null && method.isSplit()) {
      throw new NamedLockException(
          InvalidLockException.describe(method.method)
              + " is a job with partitions, so a direct call would have no part and exclude none."
              + " Use NamedJobs.runNow.");
    }
    return tag == null
        ? null
        : tag.claimer(
            target, method.method, () -> names().stream().map(LockRequest.Name::text).toList());
  }

  MethodCall asPart(RunPart claimed) {
    return new MethodCall(method, target, arguments, transaction, body, claimed);
  }

  /** Runs the rest of the call, now that it has its locks. */
  @Nullable Object proceed(LockedCall call) throws Throwable {
    return part == null ? body.proceed() : part.work(call, body, method::skipped);
  }

  /** Must be called once, however the call ends. */
  void ended(RunOutcome outcome, @Nullable Throwable failure) {
    if (part != null) {
      part.callEnded(outcome, failure);
    }
  }
}
