package io.github.namedlock.autoconfigure;

import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.LockedMethods;
import io.github.namedlock.internal.tx.CommitFence;
import io.github.namedlock.internal.tx.ReactiveManagerInterceptor;
import java.util.Collection;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.transaction.ReactiveTransactionManager;

/**
 * Puts the commit fence around reactive transaction managers. That takes an interface proxy, which
 * cannot be injected by class, so it is done only where a locked method returns a publisher.
 */
final class ReactiveFenceInstaller implements BeanPostProcessor {
  private final ListableBeanFactory beans;
  private final LockedMethods methods;
  private final Supplier<@Nullable CommitFence> fence;
  private volatile boolean needed;
  private volatile @Nullable String unfencedManager;

  ReactiveFenceInstaller(
      ListableBeanFactory beans, LockedMethods methods, Supplier<@Nullable CommitFence> fence) {
    this.beans = beans;
    this.methods = methods;
    this.fence = fence;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!(bean instanceof ReactiveTransactionManager)) {
      return bean;
    }
    if (needed || isNeededByDeclaredTypes()) {
      return Proxies.around(bean, new ReactiveManagerInterceptor(fence));
    }
    unfencedManager = name;
    return bean;
  }

  private boolean isNeededByDeclaredTypes() {
    return Stream.of(beans.getBeanDefinitionNames())
        .map(name -> beans.getType(name, false))
        .filter(Objects::nonNull)
        .flatMap(type -> methods.of(type).values().stream())
        .anyMatch(LockedMethod::isReactive);
  }

  /** Stops start-up if a bean turns out to need a fence that its declared type did not ask for. */
  void beanCreated(String name, Collection<LockedMethod> locked) {
    for (LockedMethod method : locked) {
      needed |= method.isReactive();
      if (method.isReactive() && unfencedManager != null) {
        throw new InvalidLockException(
            method.method(),
            "the commits of '"
                + unfencedManager
                + "' would not be checked, as it was set up before bean '"
                + name
                + "' was known to have a locked publisher",
            "Declare the bean's own class as the return type of its @Bean method.");
      }
    }
  }
}
