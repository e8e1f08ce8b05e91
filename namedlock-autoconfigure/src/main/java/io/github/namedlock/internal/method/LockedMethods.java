package io.github.namedlock.internal.method;

import io.github.namedlock.MysqlNamedLock;
import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.context.expression.BeanFactoryResolver;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.env.Environment;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.expression.spel.support.StandardTypeLocator;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Finds and parses the locked methods of classes, once for each class. */
public final class LockedMethods {
  private final BeanFactory beans;
  private final Environment environment;
  private final NameExpressions expressions;

  private final Map<Class<?>, Boolean> annotationLocks = new ConcurrentHashMap<>();
  private final Map<Class<?>, Set<String>> namesByClass = new ConcurrentHashMap<>();
  private final Map<Class<?>, Map<Method, LockedMethod>> byClass = new ConcurrentHashMap<>();

  public LockedMethods(ConfigurableBeanFactory beans, Environment environment) {
    this.beans = beans;
    this.environment = environment;
    expressions = new NameExpressions(beans);
  }

  /** A class's locked methods, each under every declaration by which it can be called. */
  public Map<Method, LockedMethod> of(Class<?> type) {
    Map<Method, LockedMethod> known = byClass.get(type);
    if (known != null) {
      return known;
    }
    Class<?> userClass = ClassUtils.getUserClass(type);
    if (annotatedNames(userClass).isEmpty()) {
      return Map.of();
    }
    Map<Method, LockedMethod> parsed = userClass == type ? parse(type) : of(userClass);
    return Objects.requireNonNullElse(byClass.putIfAbsent(type, parsed), parsed);
  }

  /**
   * The names of annotated methods in a hierarchy: a cheap first look, as most classes have none.
   */
  private Set<String> annotatedNames(@Nullable Class<?> type) {
    if (type == null || type.getName().startsWith("java.")) {
      return Set.of();
    }
    Set<String> known = namesByClass.get(type);
    if (known == null) {
      Set<String> names = new HashSet<>(annotatedNames(type.getSuperclass()));
      for (Class<?> implemented : type.getInterfaces()) {
        names.addAll(annotatedNames(implemented));
      }
      addDeclaredNames(type, names);
      known = names.isEmpty() ? Set.of() : names;
      namesByClass.put(type, known);
    }
    return known;
  }

  private void addDeclaredNames(Class<?> type, Set<String> names) {
    try {
      for (Method method : ReflectionUtils.getDeclaredMethods(type)) {
        for (Annotation annotation : method.getDeclaredAnnotations()) {
          if (annotationLocks.computeIfAbsent(annotation.annotationType(), LockedMethods::isLock)) {
            names.add(method.getName());
          }
        }
      }
    } catch (IllegalStateException signatureUsesMissingClass) {
      // Spring cannot proxy such a class either, and tolerates it in beans that need no proxy.
    }
  }

  private static boolean isLock(Class<?> annotation) {
    return annotation == MysqlNamedLock.class
        || MergedAnnotations.from(annotation).isPresent(MysqlNamedLock.class);
  }

  private Map<Method, LockedMethod> parse(Class<?> type) {
    Map<Method, LockedMethod> parsed = new LinkedHashMap<>();
    for (Class<?> base : Supertypes.of(type)) {
      for (Method declared : base.getDeclaredMethods()) {
        // A JDK proxy's own methods are final and bare. What counts is on its interfaces.
        if (!annotatedNames(type).contains(declared.getName())
            || Proxy.isProxyClass(base)
            || (declared.isSynthetic() && !declared.isBridge())
            || isKotlinHelper(declared)) {
          continue;
        }
        Method method =
            Proxy.isProxyClass(type) || Modifier.isStatic(declared.getModifiers())
                ? declared
                : AopUtils.getMostSpecificMethod(declared, type);
        LockedMethod locked = parsed.computeIfAbsent(method, key -> parse(method, type));
        if (locked != null) {
          parsed.put(declared, locked);
        }
      }
    }
    return parsed;
  }

  private @Nullable LockedMethod parse(Method method, Class<?> type) {
    MergedAnnotations annotations =
        MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY);
    MysqlNamedLock lock = lock(method, annotations);
    if (lock == null) {
      return null;
    }
    return new LockedMethod(method, type, lock, beans, environment, expressions);
  }

  private static boolean isKotlinHelper(Method method) {
    return Modifier.isStatic(method.getModifiers()) && method.getName().contains("$");
  }

  /** The annotation on the nearest declaration that has one. */
  private static @Nullable MysqlNamedLock lock(Method method, MergedAnnotations annotations) {
    MergedAnnotation<MysqlNamedLock> nearest = null;
    for (MergedAnnotation<MysqlNamedLock> found :
        annotations.stream(MysqlNamedLock.class).toList()) {
      if (nearest == null) {
        nearest = found;
      } else if (found.getAggregateIndex() == nearest.getAggregateIndex()
          && !found.synthesize().equals(nearest.synthesize())) {
        throw new InvalidLockException(
            method, "it has the annotation more than once", "Put all the names in one annotation.");
      }
    }
    return nearest == null ? null : nearest.synthesize();
  }
}
