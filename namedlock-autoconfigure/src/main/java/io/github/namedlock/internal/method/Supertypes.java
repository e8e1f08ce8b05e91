package io.github.namedlock.internal.method;

import java.util.LinkedHashSet;
import java.util.Set;

/** Walks up a class hierarchy. */
public final class Supertypes {
  private Supertypes() {}

  /** A type with its superclasses and all their interfaces. */
  public static Set<Class<?>> of(Class<?> type) {
    Set<Class<?>> all = new LinkedHashSet<>();
    for (Class<?> base = type; base != null && base != Object.class; base = base.getSuperclass()) {
      all.add(base);
      for (Class<?> implemented : base.getInterfaces()) {
        all.addAll(of(implemented));
      }
    }
    return all;
  }
}
