package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.Supertypes;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.Aware;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ClassUtils;
import org.springframework.util.ObjectUtils;

/** Knows the methods that Spring calls on a bean itself, and not through its proxy. */
final class Callbacks {

  private static final List<String> ANNOTATIONS =
      List.of(
          "jakarta.annotation.PostConstruct",
          "jakarta.annotation.PreDestroy",
          "jakarta.annotation.Resource",
          "jakarta.inject.Inject",
          Autowired.class.getName(),
          Value.class.getName());

  private Callbacks() {}

  /** What kind of callback a method of this class is, if any. */
  static @Nullable String kindOf(Method method, Class<?> type) {
    MergedAnnotations annotations =
        MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY);
    for (String annotation : ANNOTATIONS) {
      if (annotations.isPresent(annotation)) {
        return "@" + ClassUtils.getShortName(annotation);
      }
    }
    for (Class<?> base : Supertypes.of(type)) {
      boolean lifecycle =
          base == InitializingBean.class
              || base == DisposableBean.class
              || (base.isInterface() && List.of(base.getInterfaces()).contains(Aware.class));
      if (lifecycle && ClassUtils.hasMethod(base, method)) {
        return "lifecycle";
      }
    }
    return null;
  }

  /** Whether it is the init or destroy method of a bean with this definition. */
  static boolean isNamedIn(AbstractBeanDefinition definition, Method method, Class<?> type) {
    String name = method.getName();
    String destroy = definition.getDestroyMethodName();
    boolean inferred =
        AbstractBeanDefinition.INFER_METHOD.equals(destroy)
            ? Modifier.isPublic(method.getModifiers())
                && (name.equals("close")
                    || (name.equals("shutdown") && !ClassUtils.hasMethod(type, "close")))
            : destroy == null && name.equals("close") && AutoCloseable.class.isAssignableFrom(type);
    return method.getParameterCount() == 0
        && ((inferred && !DisposableBean.class.isAssignableFrom(type))
            || ObjectUtils.containsElement(definition.getInitMethodNames(), name)
            || ObjectUtils.containsElement(definition.getDestroyMethodNames(), name));
  }
}
