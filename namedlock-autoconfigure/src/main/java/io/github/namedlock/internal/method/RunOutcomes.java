package io.github.namedlock.internal.method;

import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.tx.LockedCall;
import org.jspecify.annotations.Nullable;

/** The outcome of a scheduled run, from the way in which its call was refused or ended. */
final class RunOutcomes {
  private RunOutcomes() {}

  static RunOutcome refused(Throwable error) {
    if (error instanceof NamedLockBusyException) {
      return RunOutcome.BUSY;
    }
    return error instanceof NamedLockUnavailableException
        ? RunOutcome.UNAVAILABLE
        : RunOutcome.FAILED;
  }

  static RunOutcome ended(LockedCall call, @Nullable Throwable failure) {
    if (call.reportedLoss()) {
      return RunOutcome.LOST;
    }
    return failure == null ? RunOutcome.RAN : RunOutcome.FAILED;
  }
}
