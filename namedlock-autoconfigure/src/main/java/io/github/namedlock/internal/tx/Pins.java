package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.core.Hold;
import io.github.namedlock.internal.core.Section;
import java.util.HashSet;
import java.util.Set;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Keeps a lock that is used inside a transaction until that transaction has completed. */
final class Pins {

  /**
   * Does nothing unless the current thread owns the section and is in a transaction.
   *
   * @param checked whether that transaction's data has been made sure to be no older than the locks
   */
  void keepForTransaction(Section section, boolean checked) {
    if (!TransactionSynchronizationManager.isActualTransactionActive()
        || !TransactionSynchronizationManager.isSynchronizationActive()
        || !section.isOnCurrentThread()) {
      return;
    }
    Pinned pinned = (Pinned) TransactionSynchronizationManager.getResource(this);
    if (pinned == null) {
      pinned = new Pinned();
      pinned.resume();
      TransactionSynchronizationManager.registerSynchronization(pinned);
    }
    pinned.kept.add(section);
    if (checked) {
      pinned.checked.addAll(section.holds());
    }
  }

  /** Whether the current transaction's data is known to be no older than a lock. */
  boolean isChecked(Hold hold) {
    return TransactionSynchronizationManager.getResource(this) instanceof Pinned pinned
        && pinned.checked.contains(hold);
  }

  /** One transaction's locks. Bound to the thread while that transaction is the current one. */
  private final class Pinned implements TransactionSynchronization {
    private final Kept kept = new Kept();
    private final Set<Hold> checked = new HashSet<>();

    /**
     * Right after the fence. Spring suspends nothing for a transaction that a later callback
     * starts, which would find these pins still bound and take them for its own.
     */
    @Override
    public int getOrder() {
      return Ordered.HIGHEST_PRECEDENCE + 1;
    }

    @Override
    public void suspend() {
      TransactionSynchronizationManager.unbindResource(Pins.this);
    }

    @Override
    public void resume() {
      TransactionSynchronizationManager.bindResource(Pins.this, this);
    }

    @Override
    public void afterCompletion(int status) {
      TransactionSynchronizationManager.unbindResourceIfPossible(Pins.this);
      kept.release();
    }
  }
}
