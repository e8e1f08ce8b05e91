package io.github.namedlock.internal.method;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.MysqlNamedLock;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Finds and parses the locked methods of classes, once for each class. */
public final class LockedMethods {
  public static final String BEAN_NAME = "namedLockMethods";

  private final BeanFactory beans;
  private final Environment environment;
  private final NameExpressions expressions;

  private final AnnotatedMethods annotated = new AnnotatedMethods();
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
    if (annotated.of(userClass).isEmpty()) {
      return Map.of();
    }
    Map<Method, LockedMethod> parsed = userClass == type ? parse(type) : of(userClass);
    return Objects.requireNonNullElse(byClass.putIfAbsent(type, parsed), parsed);
  }

  /** An overridden method counts, as it can be called through {@code super}. */
  boolean anyWoven(Class<?> type) {
    for (Method method : annotated.of(type)) {
      if (Weaving.isWoven(method)) {
        return true;
      }
    }
    return false;
  }

  /** The woven method whose code is running. After {@code super}, that is not the object's own. */
  LockedMethod running(@Nullable Object target, Method woven) {
    LockedMethod own = target == null ? null : of(target.getClass()).get(woven);
    return own != null && own.method.equals(woven)
        ? own
        : requireNonNull(of(woven.getDeclaringClass()).get(woven));
  }

  private Map<Method, LockedMethod> parse(Class<?> type) {
    Set<String> names = new HashSet<>();
    annotated.of(type).forEach(method -> names.add(method.getName()));
    Map<Method, LockedMethod> parsed = new LinkedHashMap<>();
    for (Class<?> base : Supertypes.of(type)) {
      for (Method declared : base.getDeclaredMethods()) {
        // A JDK proxy's own methods are final and bare. What counts is on its interfaces.
        if (!names.contains(declared.getName())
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
      JobSettings.refuseAnnotation(method);
      return null;
    }
    if (isKotlinOverload(method) && !Weaving.isWoven(method)) {
      throw new InvalidLockException(
          method,
          "@JvmOverloads has copied the annotation to this overload, which is final and lacks some"
              + " of the parameters",
          "Remove @JvmOverloads. If Java code needs the shorter forms, write them by hand in"
              + " another bean, or as extension functions.");
    }
    return new LockedMethod(method, type, lock, beans, environment, expressions);
  }

  /** Reflection cannot see {@code @JvmOverloads}, only what the compiler makes of it. */
  private boolean isKotlinOverload(Method method) {
    Class<?> type = method.getDeclaringClass();
    return Modifier.isFinal(method.getModifiers())
        && Stream.of(type.getDeclaredMethods())
            .anyMatch(helper -> helper.getName().equals(method.getName() + "$default"))
        && annotated.of(type).stream()
            .anyMatch(
                full ->
                    full.getName().equals(method.getName())
                        && full.getParameterCount() > method.getParameterCount());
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
