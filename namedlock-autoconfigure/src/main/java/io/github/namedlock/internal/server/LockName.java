package io.github.namedlock.internal.server;

import java.util.AbstractList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One lock. Two are equal exactly when the server takes them for the same lock. */
public final class LockName implements Comparable<LockName> {
  private final String onServer;
  private final String key;
  private @Nullable String guard;

  LockName(String onServer, String key) {
    this.onServer = onServer;
    this.key = key;
  }

  /** The name to give to {@code GET_LOCK}. */
  public String onServer() {
    return onServer;
  }

  /** The spelling that all equal names share. */
  public String key() {
    return key;
  }

  /** The helper name that a transaction holds while it commits under this lock. */
  public String guard() {
    String name = guard;
    if (name == null) {
      name = Names.helper('g', key);
      guard = name;
    }
    return name;
  }

  /** The slots that stand for this lock's permits. */
  public List<LockName> permitSlots(int count) {
    return slots(Names.PERMIT_SLOT, count);
  }

  /** The slots by which nodes say that they have readers under this lock. */
  public List<LockName> readerSlots(int count) {
    return slots(Names.READER_SLOT, count);
  }

  /** Most calls need one name of the list, so each is made when it is asked for. */
  private List<LockName> slots(char kind, int count) {
    String stem = Names.helper(kind, key) + ":";
    return new AbstractList<>() {
      @Override
      public LockName get(int index) {
        String slot = stem + Objects.checkIndex(index, count);
        return new LockName(slot, slot);
      }

      @Override
      public int size() {
        return count;
      }
    };
  }

  /** The helper name that stands in for this lock in a deadlock probe. */
  String shadow() {
    return Names.helper('s', key);
  }

  /** The one order in which all nodes take several locks. */
  @Override
  public int compareTo(LockName other) {
    return key.compareTo(other.key);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof LockName name && key.equals(name.key);
  }

  @Override
  public int hashCode() {
    return key.hashCode();
  }

  @Override
  public String toString() {
    return Names.quote(onServer);
  }
}
