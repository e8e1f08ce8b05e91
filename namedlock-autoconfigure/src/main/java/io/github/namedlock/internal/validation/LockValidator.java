package io.github.namedlock.internal.validation;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.core.LockKind;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.LockedMethods;
import io.github.namedlock.internal.tx.ReservedNames;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.scope.ScopedObject;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;

/**
 * Stops start-up if an annotation could not take effect, and reports the beans where one does. It
 * judges a bean by the object that will be called. Only a bean that does not exist yet is judged by
 * its declared type, and again once it does.
 */
public final class LockValidator implements BeanPostProcessor, SmartInitializingSingleton, Ordered {

  /** Hears of locks that have passed validation. */
  public interface Observer {
    /** A bean with locked methods has been created. {@code target} is what its proxy calls. */
    void beanCreated(String name, Object target, Collection<LockedMethod> methods);

    /**
     * The application has locked methods, and its singletons exist.
     *
     * @param plainNames the live map of their names that have no expression
     */
    void locksInUse(Method example, Map<ReservedNames.PlainName, LockKind> plainNames);
  }

  private final ConfigurableListableBeanFactory beans;
  private final LockedMethods methods;
  private final Observer observer;
  private final SplitNames splitNames = new SplitNames();
  private final MixedKinds kinds = new MixedKinds();
  private final Set<Class<?>> checkedTypes = ConcurrentHashMap.newKeySet();
  private final Set<Class<?>> withSafeFinals = ConcurrentHashMap.newKeySet();

  /** By name, the class whose locked methods each checked bean has, or else {@code Object}. */
  private final Map<String, Class<?>> checkedBeans = new ConcurrentHashMap<>();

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

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    checkNewBean(bean, name);
    return bean;
  }

  /** Catches what no post-processor saw, and what a later one has changed. */
  @Override
  public void afterSingletonsInstantiated() {
    for (Iterator<String> names = beans.getBeanNamesIterator(); names.hasNext(); ) {
      String name = names.next();
      Object singleton = beans.getSingleton(name);
      Class<?> checked = checkedBeans.get(name);
      if (singleton != null && checked == null) {
        checkNewBean(singleton, name);
      } else if (singleton != null && checked != Object.class) {
        BeanLayers layers = new BeanLayers(singleton, methods);
        // Any other class is a wrapper that has only inherited the annotations.
        if (layers.lockedType() == checked) {
          checkBean(layers, name);
        }
      }
      if (singleton == null || singleton instanceof FactoryBean) {
        checkType(declaredType(beans, name), name);
      }
    }
    Method found = example;
    if (found != null) {
      observer.locksInUse(found, kinds.plainNames);
    }
  }

  /** What can be known of a bean's class without creating anything. */
  static Class<?> declaredType(ConfigurableListableBeanFactory beans, String name) {
    boolean template =
        beans.containsBeanDefinition(name) && beans.getMergedBeanDefinition(name).isAbstract();
    return Objects.requireNonNullElse(template ? null : beans.getType(name, false), Object.class);
  }

  private void checkType(Class<?> proxyOrType, String name) {
    Map<Method, LockedMethod> locked = methods.of(proxyOrType);
    if (locked.isEmpty()) {
      return;
    }
    Class<?> type = ClassUtils.getUserClass(proxyOrType);
    example = locked.values().iterator().next().method();
    if (!checkedTypes.contains(type)) {
      unwoven(locked).forEach(method -> Reachability.check(method, type));
      locked.values().forEach(kinds::check);
      checkCode(type, locked);
      locked.values().forEach(splitNames::check);
      checkedTypes.add(type);
    }
    if (beans.containsBeanDefinition(name)
        && beans.getMergedBeanDefinition(name) instanceof AbstractBeanDefinition definition) {
      for (Method method : unwoven(locked)) {
        if (Callbacks.isNamedIn(definition, method, type)) {
          throw Reachability.callbackRefusal(method, "bean's init or destroy");
        }
      }
    }
  }

  private static void checkCode(Class<?> type, Map<Method, LockedMethod> locked) {
    BeanCode code = new BeanCode(type, locked);
    for (BeanCode.UseOfThis found : code.usesOfThis()) {
      SelfCalls.check(code, found);
      HandOuts.check(code, found, type, locked);
    }
  }

  private static List<Method> unwoven(Map<Method, LockedMethod> locked) {
    return locked.values().stream()
        .filter(method -> !method.isWoven())
        .map(LockedMethod::method)
        .distinct()
        .toList();
  }

  private void checkNewBean(Object bean, String name) {
    BeanLayers layers = new BeanLayers(bean, methods);
    Class<?> type = layers.lockedType();
    // A scoped proxy only passes calls on to a bean that is checked in its own right.
    if (type == null || bean instanceof ScopedObject || (!layers.takesLocks() && isMock(bean))) {
      checkedBeans.put(name, Object.class);
      return;
    }
    checkedBeans.put(name, type);
    checkBean(layers, name);
    observer.beanCreated(name, layers.target(), new LinkedHashSet<>(methods.of(type).values()));
  }

  private void checkBean(BeanLayers layers, String name) {
    Class<?> type = requireNonNull(layers.lockedType());
    checkType(type, name);
    Map<Method, LockedMethod> locked = methods.of(type);
    if (layers.takesLocks()) {
      Reachability.checkProxy(layers.bean(), name, locked);
    } else if (!unwoven(locked).isEmpty()) {
      throw Reachability.refusal(
          unwoven(locked).get(0),
          "bean '" + name + "' has no proxy that takes locks",
          "Remove spring.aop.auto=false if it is set. Let Spring create the bean, and do not inject"
              + " it into a BeanPostProcessor or an advisor, which are created before proxies can"
              + " be.");
    }
    if (AopUtils.isCglibProxy(layers.bean()) && !withSafeFinals.contains(type)) {
      FinalMethods.check(ClassUtils.getUserClass(type), locked);
      withSafeFinals.add(type);
    }
    for (LockedMethod method : locked.values()) {
      if (method.isJob()) {
        ShedLockMode.check(method.method(), layers.advisors(), beans);
      }
    }
  }

  /** A {@code @MockitoBean} has no proxy, and no code that would need a lock. */
  static boolean isMock(Object bean) {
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
