package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.InvalidLockException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ClassUtils;

/** Refuses a locked method whose calls would not pass through a proxy. */
final class Reachability {
  private Reachability() {}

  static void check(Method method, Class<?> type) {
    int modifiers = method.getModifiers();
    int barring = modifiers & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL);
    if (barring != 0) {
      throw new InvalidLockException(
          method,
          "a proxy cannot intercept a " + Modifier.toString(barring) + " method",
          "Make it a public, non-final instance method, and call it from another bean.");
    }
    if (Modifier.isFinal(type.getModifiers())
        && ClassUtils.getAllInterfacesForClass(type).length == 0) {
      throw new InvalidLockException(
          method,
          "a proxy cannot extend its final class",
          "Remove final from the class (in Kotlin, make it open).");
    }
    if (!Modifier.isPublic(modifiers)
        && !Modifier.isProtected(modifiers)
        && !method.getDeclaringClass().getPackageName().equals(type.getPackageName())) {
      throw new InvalidLockException(
          method,
          "it is package-private, and the bean's class is in another package",
          "Make it public or protected.");
    }
    MergedAnnotations annotations =
        MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY);
    for (String callback :
        List.of(
            "jakarta.annotation.PostConstruct",
            "jakarta.annotation.PreDestroy",
            "jakarta.annotation.Resource",
            "jakarta.inject.Inject",
            Autowired.class.getName())) {
      if (annotations.isPresent(callback)) {
        throw lifecycleCallback(method, "@" + ClassUtils.getShortName(callback));
      }
    }
    if (method.getParameterCount() == 0
        && ((method.getName().equals("afterPropertiesSet")
                && InitializingBean.class.isAssignableFrom(type))
            || (method.getName().equals("destroy")
                && DisposableBean.class.isAssignableFrom(type)))) {
      throw lifecycleCallback(method, "lifecycle");
    }
  }

  static InvalidLockException lifecycleCallback(Method method, String kind) {
    return new InvalidLockException(
        method,
        "Spring calls a " + kind + " method on the bean itself, not through its proxy",
        "Move the work to an ApplicationRunner or an @EventListener, or use the NamedLocks bean in"
            + " the method.");
  }
}
