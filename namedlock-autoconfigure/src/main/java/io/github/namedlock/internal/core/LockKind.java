package io.github.namedlock.internal.core;

import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.Names;
import java.util.List;

/** What sort of lock a name stands for: exclusive, one with permits, or read/write. */
public record LockKind(int permits, boolean readWrite) {

  public static final LockKind EXCLUSIVE = new LockKind(1, false);
  public static final LockKind READ_WRITE = new LockKind(1, true);

  /** How many nodes can read under one lock at a time. A fixed format: writers look at no more. */
  static final int READER_SLOTS = 64;

  public static LockKind of(LockOptions options) {
    if (options.mode() != LockMode.EXCLUSIVE) {
      return READ_WRITE;
    }
    return options.permits() == 1 ? EXCLUSIVE : new LockKind(options.permits(), false);
  }

  /** Whether work that has a name with one set of options also has it with the other. */
  public static boolean covers(LockOptions held, LockOptions wanted) {
    return held.prefixed() == wanted.prefixed()
        && of(held).equals(of(wanted))
        && !isUpgrade(held, wanted);
  }

  /** Whether a reader asks to write. Two that did so would wait for each other. */
  public static boolean isUpgrade(LockOptions held, LockOptions wanted) {
    return held.mode() == LockMode.READ && wanted.mode() == LockMode.WRITE;
  }

  public static NamedLockDeadlockException upgradeRefusal(String name) {
    return new NamedLockDeadlockException(
        "Lock "
            + Names.quote(name)
            + " cannot be taken to write, because the caller or its transaction has it to read, and"
            + " would wait for itself. Take it to write from the start.",
        name);
  }

  public boolean hasPermits() {
    return permits > 1;
  }

  /** The names that the holders of permits, or the readers, have on the server. */
  public List<LockName> slots(LockName name) {
    if (readWrite) {
      return name.readerSlots(READER_SLOTS);
    }
    return hasPermits() ? name.permitSlots(permits) : List.of();
  }

  /** As it reads in a message. */
  public String describe() {
    if (readWrite) {
      return "a read/write lock";
    }
    return hasPermits() ? "a lock with " + permits + " permits" : "an exclusive lock";
  }
}
