package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.Weaving;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.springframework.util.ClassUtils;

/** Refuses a locked method that is not woven, and whose calls would not pass through a proxy. */
final class Reachability {

  private Reachability() {}

  static void check(Method method, Class<?> type) {
    int barring = LockedMethod.barringModifiers(method);
    if (barring != 0) {
      throw refusal(
          method,
          "a proxy cannot intercept a " + Modifier.toString(barring) + " method",
          "Make it a public, non-final instance method (in Kotlin, an open one), and call it from"
              + " another bean.");
    }
    if (Modifier.isFinal(type.getModifiers())
        && ClassUtils.getAllInterfacesForClass(type).length == 0) {
      throw refusal(
          method,
          "a proxy cannot extend its final class",
          "Remove final from the class (in Kotlin, make it open).");
    }
    String callback = Callbacks.kindOf(method, type);
    if (callback != null) {
      throw callbackRefusal(method, callback);
    }
    if (Thread.class.isAssignableFrom(type) && method.getName().equals("run")) {
      throw refusal(
          method,
          "a thread calls its own run(), and not the proxy's",
          "Implement Runnable, and give the bean to a thread.");
    }
  }

  /** Asks the proxy itself, as its kind and its class loader decide what it can intercept. */
  static void checkProxy(Object proxy, String name, Map<Method, LockedMethod> locked) {
    Set<LockedMethod> hidden = new LinkedHashSet<>(locked.values());
    locked.forEach(
        (declared, method) -> {
          if (method.isWoven() || declared.getDeclaringClass().isInstance(proxy)) {
            hidden.remove(method);
          }
        });
    if (!hidden.isEmpty()) {
      throw refusal(
          hidden.iterator().next().method(),
          "bean '" + name + "' has an interface proxy, and none of its interfaces has this method",
          "Add the method to an interface, or remove spring.aop.proxy-target-class=false.");
    }
    for (LockedMethod candidate : locked.values()) {
      Method method = candidate.method();
      if (!candidate.isWoven()
          && (method.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) == 0
          && !method.getDeclaringClass().getPackage().equals(proxy.getClass().getPackage())) {
        throw refusal(
            method,
            "it is package-private, and the bean's proxy is in another package or class loader",
            "Make it public or protected.");
      }
    }
  }

  static InvalidLockException callbackRefusal(Method method, String kind) {
    return refusal(
        method,
        "Spring calls a " + kind + " method on the bean itself, not through its proxy",
        "Move the work to an ApplicationRunner or an @EventListener, or use the NamedLocks bean in"
            + " the method.");
  }

  static InvalidLockException refusal(Method method, String problem, String fix) {
    return new InvalidLockException(method, problem, fix + Weaving.asFix(method));
  }
}
