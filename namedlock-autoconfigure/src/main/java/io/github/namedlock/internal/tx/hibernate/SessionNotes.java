package io.github.namedlock.internal.tx.hibernate;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.hibernate.SessionEventListener;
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

  private transient @Nullable List<Runnable> flushChecks;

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
    of(session)
        .checkAtEveryFlush(
            () -> {
              if (session.getPersistenceContextInternal().getEntry(entity.instance())
                      == entity.entry()
                  && edited.getAsBoolean()) {
                throw failure.get();
              }
            });
  }

  private void checkAtEveryFlush(Runnable check) {
    if (flushChecks == null) {
      flushChecks = new ArrayList<>();
    }
    flushChecks.add(check);
  }

  @Override
  public void flushStart() {
    if (flushChecks != null) {
      flushChecks.forEach(Runnable::run);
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
