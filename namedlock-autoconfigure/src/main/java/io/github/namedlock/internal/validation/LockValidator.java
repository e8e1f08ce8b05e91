package io.github.namedlock.internal.validation;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockAdvisor;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.LockedMethods;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;
import org.springframework.util.ObjectUtils;

/** Stops start-up if an annotation could not take effect, and reports the beans where one does. */
public final class LockValidator
    implements SmartInstantiationAwareBeanPostProcessor, SmartInitializingSingleton, Ordered {

  /** Hears of locks that have passed validation. */
  public interface Observer {
    /** A bean with locked methods has been created. {@code target} is what its proxy calls. */
    void beanCreated(String name, Object target, Collection<LockedMethod> methods);

    /** The application has locked methods, of which this is one, and its singletons exist. */
    void locksInUse(Method example);
  }

  private final ConfigurableListableBeanFactory beans;
  private final LockedMethods methods;
  private final Observer observer;
  private final Set<Class<?>> checkedTypes = ConcurrentHashMap.newKeySet();
  private final Set<String> checkedBeans = ConcurrentHashMap.newKeySet();
  private final Set<String> proxiedEarly = ConcurrentHashMap.newKeySet();
  private volatile @Nullable Method example;

  public LockValidator(
      ConfigurableListableBeanFactory beans, LockedMethods methods, Observer observer) {
    this.beans = beans;
    this.methods = methods;
    this.observer = observer;
  }

  /** After the proxies are made. */
  @Override
  public int getOrder() {
    return Ordered.LOWEST_PRECEDENCE;
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    checkType(bean.getClass(), name);
    return bean;
  }

  /** In a circular reference the proxy is made here, and post-processors then see the bare bean. */
  @Override
  public Object getEarlyBeanReference(Object bean, String name) {
    proxiedEarly.add(name);
    checkBean(bean, name);
    return bean;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!proxiedEarly.remove(name)) {
      checkBean(bean, name);
    }
    return bean;
  }

  /**
   * Catches singletons that no post-processor saw, and the types of beans that do not exist yet.
   */
  @Override
  public void afterSingletonsInstantiated() {
    for (Iterator<String> names = beans.getBeanNamesIterator(); names.hasNext(); ) {
      String name = names.next();
      if (!checkedBeans.contains(name)) {
        Object singleton = beans.getSingleton(name);
        if (singleton != null) {
          checkBean(singleton, name);
        } else if (!beans.getMergedBeanDefinition(name).isAbstract()) {
          checkType(Objects.requireNonNullElse(beans.getType(name, false), Object.class), name);
        }
      }
    }
    Method found = example;
    if (found != null) {
      observer.locksInUse(found);
    }
  }

  private void checkType(Class<?> type, String name) {
    Map<Method, LockedMethod> locked = methods.of(type);
    if (locked.isEmpty()) {
      return;
    }
    example = locked.values().iterator().next().method();
    if (checkedTypes.add(ClassUtils.getUserClass(type))) {
      locked.values().stream()
          .distinct()
          .forEach(method -> Reachability.check(method.method(), ClassUtils.getUserClass(type)));
      SelfCalls.check(ClassUtils.getUserClass(type), locked);
    }
    if (beans.containsBeanDefinition(name)
        && beans.getMergedBeanDefinition(name) instanceof AbstractBeanDefinition definition) {
      for (LockedMethod method : locked.values()) {
        String methodName = method.method().getName();
        if (method.method().getParameterCount() == 0
            && (ObjectUtils.containsElement(definition.getInitMethodNames(), methodName)
                || ObjectUtils.containsElement(definition.getDestroyMethodNames(), methodName))) {
          throw Reachability.lifecycleCallback(method.method(), "bean's init or destroy");
        }
      }
    }
  }

  private void checkBean(Object bean, String name) {
    checkedBeans.add(name);
    // A scoped proxy only passes calls on to a bean that is checked in its own right.
    if (bean instanceof AopInfrastructureBean) {
      return;
    }
    Method unreached = null;
    for (Object layer = bean; layer != null; layer = AopProxyUtils.getSingletonTarget(layer)) {
      if (layer instanceof Advised proxy && takesLocks(proxy)) {
        checkProxy(bean, name, proxy);
        return;
      }
      Map<Method, LockedMethod> locked = methods.of(layer.getClass());
      unreached = locked.isEmpty() ? unreached : locked.values().iterator().next().method();
    }
    if (unreached != null && !isMock(bean)) {
      throw new InvalidLockException(
          unreached,
          "bean '" + name + "' has no proxy that takes locks",
          "Remove spring.aop.auto=false if it is set. Let Spring create the bean, and do not inject"
              + " it into a BeanPostProcessor or an advisor, which are created before proxies can"
              + " be.");
    }
  }

  private static boolean takesLocks(Advised proxy) {
    for (Advisor advisor : proxy.getAdvisors()) {
      if (advisor instanceof LockAdvisor) {
        return true;
      }
    }
    return false;
  }

  private void checkProxy(Object bean, String name, Advised proxy) {
    Class<?> type = requireNonNull(proxy.getTargetSource().getTargetClass());
    checkType(type, name);
    Map<Method, LockedMethod> locked = methods.of(type);
    Set<LockedMethod> all = new LinkedHashSet<>(locked.values());
    Set<LockedMethod> hidden = new LinkedHashSet<>(all);
    locked.forEach(
        (declared, method) -> {
          if (declared.getDeclaringClass().isInstance(bean)) {
            hidden.remove(method);
          }
        });
    if (!hidden.isEmpty()) {
      throw new InvalidLockException(
          hidden.iterator().next().method(),
          "bean '" + name + "' has an interface proxy, and none of its interfaces has this method",
          "Add the method to an interface, or remove spring.aop.proxy-target-class=false.");
    }
    observer.beanCreated(
        name, Objects.requireNonNullElse(AopProxyUtils.getSingletonTarget(proxy), proxy), all);
  }

  /** A {@code @MockitoBean} has no proxy, and no code that would need a lock. */
  private static boolean isMock(Object bean) {
    try {
      Class<?> util =
          Class.forName(
              "org.mockito.internal.util.MockUtil", true, bean.getClass().getClassLoader());
      return (Boolean) util.getMethod("isMock", Object.class).invoke(null, bean);
    } catch (ReflectiveOperationException noMockito) {
      return false;
    }
  }
}
