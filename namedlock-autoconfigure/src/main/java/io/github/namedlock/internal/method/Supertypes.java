package io.github.namedlock.internal.method;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Walks up a class hierarchy. */
public final class Supertypes {
  private Supertypes() {}

  /** Whether a supertype is someone else's, judging by the first two names in its package. */
  public static boolean isFromLibrary(Class<?> supertype, Class<?> type) {
    return !owner(supertype).equals(owner(type));
  }

  private static List<String> owner(Class<?> type) {
    return Stream.of(type.getPackageName().split("\\.", -1)).limit(2).toList();
  }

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
