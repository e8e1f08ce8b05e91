package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.Supertypes;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Refuses a final method that uses the fields of a locked bean. A class proxy cannot pass it on to
 * the bean, so it runs on the proxy's own fields, which are all null or zero.
 */
final class FinalMethods {

  private FinalMethods() {}

  static void check(Class<?> type, Map<Method, LockedMethod> locked) {
    Map<String, Method> finals = new TreeMap<>();
    ReflectionUtils.doWithMethods(
        type,
        method -> finals.put(BeanCode.signature(method), method),
        method ->
            (method.getModifiers() & (Modifier.FINAL | Modifier.STATIC | Modifier.PRIVATE))
                    == Modifier.FINAL
                && method.getDeclaringClass() != Object.class);
    List<Method> exposed =
        finals.values().stream().filter(method -> isCalledOnProxy(method, type)).toList();
    if (exposed.isEmpty()) {
      return;
    }
    BeanCode code = new BeanCode(type, locked);
    for (Method method : exposed) {
      String field = fieldUsedBy(method, code, new HashMap<>(finals));
      if (field != null) {
        throw new InvalidLockException(
            locked.values().iterator().next().method(),
            "the final method "
                + InvalidLockException.describe(method)
                + " would run on the bean's proxy, where its field '"
                + field
                + "' is not set",
            Supertypes.isFromLibrary(method.getDeclaringClass(), type)
                ? "Move the locked method to another bean."
                : "Remove final from that method (in Kotlin, make it open or private), or move the"
                    + " locked method to another bean.");
      }
    }
  }

  /**
   * Not so a protected method, a setter or callback that sets the bean up, or a method of a
   * library's base class that no interface has, which is there for subclasses.
   */
  private static boolean isCalledOnProxy(Method method, Class<?> type) {
    Class<?> owner = method.getDeclaringClass();
    return !Modifier.isProtected(method.getModifiers())
        && !(method.getName().startsWith("set") && method.getParameterCount() == 1)
        && Callbacks.kindOf(method, owner) == null
        && !(Supertypes.isFromLibrary(owner, type)
            && ClassUtils.getInterfaceMethodIfPossible(method, owner).equals(method));
  }

  /** {@code unvisited} has the final methods that it may lead to. */
  private static @Nullable String fieldUsedBy(
      Method method, BeanCode code, Map<String, Method> unvisited) {
    for (BeanCode.UseOfThis found : code.usesOfThis(method)) {
      Use use = found.use();
      if (use.kind() == Use.Kind.FIELD_ACCESS) {
        return use.name();
      }
      Method next = use.isCallOnThis() ? unvisited.remove(use.signature()) : null;
      String field = next == null ? null : fieldUsedBy(next, code, unvisited);
      if (field != null) {
        return field;
      }
    }
    return null;
  }
}
