package io.github.namedlock.internal.method;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;
import org.springframework.core.Ordered;

/**
 * Shows post-processors the proxy of a locked bean that is in a circular reference. Spring makes
 * that proxy early, and then shows them the bare bean. One that keeps what it is shown, as those
 * for {@code @Scheduled} and for message listeners do, would call the bean without its locks.
 */
public final class CircularProxies implements SmartInstantiationAwareBeanPostProcessor, Ordered {

  private record Shown(Object bean, Object proxy) {}

  private final ConfigurableBeanFactory beans;
  private final LockedMethods methods;
  private final Set<String> circular = ConcurrentHashMap.newKeySet();
  private final Map<String, Shown> shown = new ConcurrentHashMap<>();

  /** Spring puts the early proxy in place itself, and insists on getting the bare bean back. */
  private final BeanPostProcessor backToBean =
      new BeanPostProcessor() {
        @Override
        public Object postProcessAfterInitialization(Object bean, String name) {
          Shown swap = shown.remove(name);
          return swap != null && swap.proxy() == bean ? swap.bean() : bean;
        }
      };

  public CircularProxies(ConfigurableBeanFactory beans, LockedMethods methods) {
    this.beans = beans;
    this.methods = methods;
  }

  /** Straight after the post-processor that makes proxies. */
  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE + 1;
  }

  @Override
  public Object getEarlyBeanReference(Object bean, String name) {
    if (bean instanceof FactoryBean<?> factory) {
      refuseLockedProduct(factory, name);
    }
    if (!methods.of(AopUtils.getTargetClass(bean)).isEmpty()) {
      circular.add(name);
      // Adding it again moves it behind all the others.
      beans.addBeanPostProcessor(backToBean);
    }
    return bean;
  }

  /** What an unfinished factory makes is injected without any post-processing. */
  private void refuseLockedProduct(FactoryBean<?> factory, String name) {
    Class<?> product = Objects.requireNonNullElse(factory.getObjectType(), Object.class);
    Method unwoven =
        methods.of(product).values().stream()
            .filter(method -> !method.isWoven())
            .map(LockedMethod::method)
            .findFirst()
            .orElse(null);
    if (unwoven != null) {
      throw new InvalidLockException(
          unwoven,
          "the FactoryBean '"
              + name
              + "' is in a circular reference, where Spring injects its object without a proxy",
          "Break the cycle, or inject the object with @Lazy." + Weaving.asFix(unwoven));
    }
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!circular.remove(name)) {
      return bean;
    }
    Object proxy = requireNonNull(beans.getSingleton(name));
    shown.put(name, new Shown(bean, proxy));
    return proxy;
  }
}
