package io.github.namedlock.internal.tx.hibernate;

import io.github.namedlock.internal.server.Names;
import org.hibernate.Hibernate;
import org.hibernate.LockMode;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.Status;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** An entity that a session manages, with what the session knows of its row. */
record LoadedEntity(Object instance, EntityEntry entry) {

  /** False for one that is not inserted yet, is still being loaded, or only stands in for one. */
  boolean hasBeenRead() {
    Status status = entry.getStatus();
    return (status == Status.MANAGED || status == Status.READ_ONLY || status == Status.DELETED)
        && entry.isExistsInDatabase()
        && Hibernate.isInitialized(instance);
  }

  EntityPersister type() {
    return entry.getPersister();
  }

  /** Its attributes as last read or written. Hibernate keeps no copy for a read-only entity. */
  @Nullable Object[] loadedValues() {
    Object[] loaded = entry.getLoadedState();
    return loaded != null ? loaded : type().getValues(instance);
  }

  boolean isMarkedForRemoval() {
    return entry.getStatus() == Status.DELETED;
  }

  /** If so, the server keeps everyone else from changing its row. */
  boolean isWrittenInThisTransaction() {
    return entry.getLockMode() == LockMode.WRITE;
  }

  /** Whether a query can miss its row although that is still there. */
  boolean canBeHidden() {
    return type().hasWhereRestrictions() || type().getSoftDeleteMapping() != null;
  }

  /** For messages, as in {@code Order '7'}. */
  String label() {
    String id = type().getIdentifierType().toLoggableString(entry.getId(), type().getFactory());
    return StringUtils.unqualify(StringUtils.unqualify(type().getEntityName()), '$')
        + " "
        + Names.quote(id);
  }
}
