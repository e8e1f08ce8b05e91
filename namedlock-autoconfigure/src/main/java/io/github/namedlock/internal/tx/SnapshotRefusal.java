package io.github.namedlock.internal.tx;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.internal.server.LockName;
import org.jspecify.annotations.Nullable;

/** Words the refusal of a lock inside a REPEATABLE READ transaction, with the fixes that apply. */
final class SnapshotRefusal {
  private SnapshotRefusal() {}

  static NamedLockStaleReadException of(LockName lock, @Nullable OpenTransaction transaction) {
    boolean named = transaction != null && !transaction.name.isEmpty();
    String owner = transaction != null && named ? transaction.name : "the caller";
    String lockFirst =
        transaction != null && !transaction.locks.isEmpty()
            ? "It has taken other locks already. Best, name them all in one call before the"
                + " transaction starts, or give each locked method a transaction of its own."
            : "Best, take the lock before the transaction starts"
                + (named ? ", by putting @MysqlNamedLock on that method too." : ".");
    String readCommitted =
        transaction != null && transaction.isolation != null
            ? "Or change the isolation that it asks for to READ_COMMITTED."
            : "Or give it Isolation.READ_COMMITTED, which"
                + " spring.datasource.hikari.transaction-isolation=TRANSACTION_READ_COMMITTED does"
                + " for all transactions.";
    return new NamedLockStaleReadException(
        "Lock "
            + lock
            + " was asked for inside the REPEATABLE READ transaction of "
            + owner
            + ", which has already touched a table. The work would see rows as they were before"
            + " the lock, and lose updates. "
            + lockFirst
            + " "
            + readCommitted
            + " Or, if the work does not depend on what it reads, set allowStaleReads.",
        lock.onServer());
  }
}
