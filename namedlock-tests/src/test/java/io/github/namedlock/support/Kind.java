package io.github.namedlock.support;

import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import java.util.Locale;

/** The ways to hold a lock, so that one test can try them all. Each has a lock name of its own. */
public enum Kind {
  EXCLUSIVE(LockOptions.defaults()),
  PERMIT(LockOptions.defaults().withPermits(2)),
  READ(LockOptions.defaults().withMode(LockMode.READ)),
  WRITE(LockOptions.defaults().withMode(LockMode.WRITE));

  @SuppressWarnings("ImmutableEnumChecker")
  public final LockOptions options;

  public final String lock = name().toLowerCase(Locale.ROOT);

  Kind(LockOptions options) {
    this.options = options;
  }

  /** How a caller asks whom a holder keeps out. For a permit, the other one must be in use. */
  public LockOptions rival() {
    return switch (this) {
      case READ -> WRITE.options;
      case WRITE -> READ.options;
      default -> options;
    };
  }
}
