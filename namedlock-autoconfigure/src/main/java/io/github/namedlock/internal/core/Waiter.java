package io.github.namedlock.internal.core;

import io.github.namedlock.internal.server.LockName;
import org.jspecify.annotations.Nullable;

/** One acquisition's place in one name's queue. Guarded by the monitor. */
final class Waiter {
  final Acquisition acquisition;
  final LockName name;
  final String label;

  /** Once overdue, the first ask whose "busy" is not older than this claim's deadline. */
  long freshAsk;

  @Nullable LocalHold hold;
  @Nullable Refusal refusal;

  Waiter(Acquisition acquisition, LockName name, String label) {
    this.acquisition = acquisition;
    this.name = name;
    this.label = label;
  }

  boolean isOpen() {
    return hold == null && refusal == null;
  }
}
