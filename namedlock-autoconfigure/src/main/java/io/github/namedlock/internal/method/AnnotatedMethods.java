package io.github.namedlock.internal.method;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ReflectionUtils;

/** Finds the methods that carry the annotation: a cheap first look, as most classes have none. */
public final class AnnotatedMethods {

  private final Map<Class<?>, Boolean> annotationLocks = new ConcurrentHashMap<>();
  private final Map<Class<?>, Set<Method>> byClass = new ConcurrentHashMap<>();

  /** Those of a class and of all its supertypes. */
  public Set<Method> of(@Nullable Class<?> type) {
    if (type == null || type.getName().startsWith("java.")) {
      return Set.of();
    }
    Set<Method> known = byClass.get(type);
    if (known == null) {
      Set<Method> found = new LinkedHashSet<>();
      addDeclared(type, found);
      found.addAll(of(type.getSuperclass()));
      for (Class<?> implemented : type.getInterfaces()) {
        found.addAll(of(implemented));
      }
      known = found.isEmpty() ? Set.of() : found;
      byClass.put(type, known);
    }
    return known;
  }

  private void addDeclared(Class<?> type, Set<Method> found) {
    try {
      for (Method method : ReflectionUtils.getDeclaredMethods(type)) {
        for (Annotation annotation : method.getDeclaredAnnotations()) {
          if (annotationLocks.computeIfAbsent(
              annotation.annotationType(), AnnotatedMethods::isLock)) {
            found.add(method);
          }
        }
      }
    } catch (IllegalStateException signatureUsesMissingClass) {
      // Spring cannot proxy such a class either, and tolerates it in beans that need no proxy.
    }
  }

  /** A stray {@link NamedJob} counts, so that it is found and refused. */
  private static boolean isLock(Class<?> annotation) {
    return annotation == MysqlNamedLock.class
        || annotation == NamedJob.class
        || MergedAnnotations.from(annotation).isPresent(MysqlNamedLock.class);
  }
}
