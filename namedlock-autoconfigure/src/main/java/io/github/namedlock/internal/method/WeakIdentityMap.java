package io.github.namedlock.internal.method;

import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A concurrent map that tells its keys apart by identity, and forgets one that nothing else refers
 * to. {@code WeakHashMap} would take two equal beans for one.
 */
final class WeakIdentityMap<V> {

  private final ReferenceQueue<Object> collected = new ReferenceQueue<>();
  private final Map<Key, V> entries = new ConcurrentHashMap<>();

  void put(Object key, V value) {
    for (Reference<?> gone = collected.poll(); gone != null; gone = collected.poll()) {
      entries.remove((Key) gone);
    }
    entries.put(new Key(key, collected), value);
  }

  @Nullable V get(Object key) {
    return entries.get(new Key(key, null));
  }

  private static final class Key extends WeakReference<Object> {
    private final int hash;

    Key(Object key, @Nullable ReferenceQueue<Object> queue) {
      super(key, queue);
      hash = System.identityHashCode(key);
    }

    @Override
    public boolean equals(@Nullable Object other) {
      Object key = get();
      return other == this || (key != null && other instanceof Key that && that.refersTo(key));
    }

    @Override
    public int hashCode() {
      return hash;
    }
  }
}
