package io.github.namedlock.internal.jobs;

import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.tx.LockedCall;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** The outcome of a run, from the way in which its call was refused or ended. */
public final class RunOutcomes {

  private RunOutcomes() {}

  public static RunOutcome refused(Throwable error) {
    if (error instanceof NamedLockBusyException) {
      return RunOutcome.BUSY;
    }
    return error instanceof NamedLockUnavailableException
        ? RunOutcome.UNAVAILABLE
        : RunOutcome.FAILED;
  }

  /**
   * Releases a call's locks, and then says how it ended. Throws what {@link LockedCall#exit} does.
   */
  public static void exit(
      LockedCall call,
      @Nullable Throwable failure,
      BiConsumer<RunOutcome, @Nullable Throwable> onEnd) {
    Throwable ending = failure;
    try {
      call.exit(failure);
    } catch (NamedLockException e) {
      ending = e;
      throw e;
    } finally {
      onEnd.accept(ended(call, ending), ending);
    }
  }

  public static RunOutcome ended(LockedCall call, @Nullable Throwable failure) {
    if (call.reportedLoss()) {
      return RunOutcome.LOST;
    }
    return failure == null ? RunOutcome.RAN : RunOutcome.FAILED;
  }
}
