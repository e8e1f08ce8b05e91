package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.LockAdvisor;
import io.github.namedlock.internal.method.LockedMethods;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;

/** A bean, seen as the proxies around an object. */
final class BeanLayers {

  private final Object bean;
  private final List<Advisor> advisors = new ArrayList<>();
  private Object target;
  private @Nullable Class<?> lockedType;
  private boolean takesLocks;

  BeanLayers(Object bean, LockedMethods methods) {
    this.bean = bean;
    target = bean;
    for (Object layer = bean; layer != null; layer = AopProxyUtils.getSingletonTarget(layer)) {
      List<Advisor> own = layer instanceof Advised proxy ? List.of(proxy.getAdvisors()) : List.of();
      advisors.addAll(own);
      if (takesLocks) {
        continue;
      }
      if (layer instanceof Advised proxy && own.stream().anyMatch(LockAdvisor.class::isInstance)) {
        takesLocks = true;
        target = Objects.requireNonNullElse(AopProxyUtils.getSingletonTarget(proxy), proxy);
        lockedType = proxy.getTargetSource().getTargetClass();
      } else if (!methods.of(layer.getClass()).isEmpty()) {
        target = layer;
        lockedType = layer.getClass();
      }
    }
  }

  /** The outermost layer, which is what other beans call. */
  Object bean() {
    return bean;
  }

  /** The layer that the locks are around, or woven into. */
  Object target() {
    return target;
  }

  /** The class of that layer, or null if no layer has a locked method. */
  @Nullable Class<?> lockedType() {
    return lockedType;
  }

  /** Whether one of the proxies does. */
  boolean takesLocks() {
    return takesLocks;
  }

  /** Those of all the proxies. */
  List<Advisor> advisors() {
    return advisors;
  }
}
