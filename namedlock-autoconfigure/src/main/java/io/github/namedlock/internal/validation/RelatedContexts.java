package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.AnnotatedMethods;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethods;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.scheduling.annotation.Scheduled;

/**
 * Refuses locked beans in a child or parent context that lacks the auto-configuration. Spring's
 * post-processors serve only their own context, so nothing there would take a lock, claim a job's
 * run or check a commit.
 */
public final class RelatedContexts
    implements ApplicationListener<ContextRefreshedEvent>,
        ApplicationContextInitializer<ConfigurableApplicationContext> {

  /** A child that Boot starts is refused before any such bean can be called. */
  @Override
  public void initialize(ConfigurableApplicationContext context) {
    context.addBeanFactoryPostProcessor(beans -> check(context));
  }

  /** Of any other child, its parent hears nothing until it has started. */
  @Override
  public void onApplicationEvent(ContextRefreshedEvent event) {
    check(event.getApplicationContext());
  }

  @Override
  public boolean supportsAsyncExecution() {
    return false;
  }

  private static void check(ApplicationContext youngest) {
    boolean anyConfigured = false;
    List<ConfigurableApplicationContext> unconfigured = new ArrayList<>();
    for (ApplicationContext context = youngest; context != null; context = context.getParent()) {
      if (context instanceof ConfigurableApplicationContext open && open.isActive()) {
        if (open.getBeanFactory().containsLocalBean(LockedMethods.BEAN_NAME)) {
          anyConfigured = true;
        } else {
          unconfigured.add(open);
        }
      }
    }
    if (anyConfigured) {
      unconfigured.forEach(context -> new Refuser(context.getBeanFactory()).watch());
    }
  }

  /** Refuses each locked bean of one context. All are equal, so a context keeps only the latest. */
  private static final class Refuser implements BeanPostProcessor {
    private final AnnotatedMethods annotated = new AnnotatedMethods();

    private final ConfigurableListableBeanFactory beans;

    Refuser(ConfigurableListableBeanFactory beans) {
      this.beans = beans;
    }

    void watch() {
      for (String name : beans.getSingletonNames()) {
        Object singleton = beans.getSingleton(name);
        if (singleton != null) {
          postProcessAfterInitialization(singleton, name);
        }
        if (beans.isFactoryBean(name)) {
          check(LockValidator.declaredType(beans, name), name, method -> true);
        }
      }
      beans.addBeanPostProcessor(this);
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Refuser;
    }

    @Override
    public int hashCode() {
      return 1;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      // A parent's bean has been checked there, but nothing here would claim a job's runs.
      check(
          AopProxyUtils.ultimateTargetClass(bean),
          name,
          method ->
              isParents(bean)
                  ? MergedAnnotations.from(method).isPresent(Scheduled.class)
                  : !LockValidator.isMock(bean));
      return bean;
    }

    private boolean isParents(Object bean) {
      for (BeanFactory above = beans.getParentBeanFactory();
          above instanceof ConfigurableBeanFactory parent;
          above = parent.getParentBeanFactory()) {
        if (Stream.of(parent.getSingletonNames())
            .anyMatch(name -> parent.getSingleton(name) == bean)) {
          return true;
        }
      }
      return false;
    }

    private void check(Class<?> type, String name, Predicate<Method> refused) {
      Method method = annotated.of(type).stream().filter(refused).findFirst().orElse(null);
      if (method != null) {
        throw new InvalidLockException(
            method,
            "bean '"
                + name
                + "' is in a context that lacks namedlock's auto-configuration, and that of its"
                + " parent or child does not reach it",
            "Put @EnableAutoConfiguration, or"
                + " @ImportAutoConfiguration({NamedLockAutoConfiguration.class,"
                + " AopAutoConfiguration.class}), on a class of that context. Or move the bean to"
                + " the other.");
      }
    }
  }
}
