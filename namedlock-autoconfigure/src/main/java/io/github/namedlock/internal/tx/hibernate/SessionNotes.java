package io.github.namedlock.internal.tx.hibernate;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.hibernate.SessionEventListener;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SessionImplementor;
import org.jspecify.annotations.Nullable;

/**
 * What locks remember about one session, as a property of that session. It is also their only
 * listener on it, because a session's listeners cannot be removed.
 */
final class SessionNotes implements SessionEventListener {
  private static final long serialVersionUID = 1;
  private static final String PROPERTY = "namedlock.notes";

  transient @Nullable Runnable beforeConnectionRelease;

  /** Null unless the commit that is under way has been spared its flush. */
  transient @Nullable Runnable restoreFlushMode;

  /** Null unless the caches are being bypassed. */
  transient @Nullable Runnable restoreCaching;

  /** Whether a lock has found the row of one of its entities deleted. */
  boolean sawDeletedRow;

  private record FlushCheck(
      PersistenceContext context,
      LoadedEntity entity,
      BooleanSupplier edited,
      Supplier<RuntimeException> failure) {}

  private transient @Nullable List<FlushCheck> flushChecks;

  static SessionNotes of(SessionImplementor session) {
    if (session.getProperties().get(PROPERTY) instanceof SessionNotes notes) {
      return notes;
    }
    SessionNotes notes = new SessionNotes();
    session.setProperty(PROPERTY, notes);
    session.addEventListeners(notes);
    return notes;
  }

  /**
   * Has each flush fail once an edit is made that cannot be saved, until the entity is detached.
   */
  static void failFlushIfEdited(
      SessionImplementor session,
      LoadedEntity entity,
      BooleanSupplier edited,
      Supplier<RuntimeException> failure) {
    SessionNotes notes = of(session);
    if (notes.flushChecks == null) {
      notes.flushChecks = new ArrayList<>();
    }
    notes.flushChecks.add(
        new FlushCheck(session.getPersistenceContextInternal(), entity, edited, failure));
  }

  @Override
  public void flushStart() {
    if (flushChecks == null) {
      return;
    }
    flushChecks.removeIf(
        check -> check.context.getEntry(check.entity.instance()) != check.entity.entry());
    for (FlushCheck check : flushChecks) {
      if (check.edited.getAsBoolean()) {
        throw check.failure.get();
      }
    }
  }

  @Override
  public void transactionCompletion(boolean successful) {
    if (restoreFlushMode != null) {
      restoreFlushMode.run();
      restoreFlushMode = null;
    }
  }

  @Override
  public void jdbcConnectionReleaseStart() {
    if (beforeConnectionRelease != null) {
      beforeConnectionRelease.run();
    }
  }
}
