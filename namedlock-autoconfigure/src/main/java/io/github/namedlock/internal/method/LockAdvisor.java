package io.github.namedlock.internal.method;

import io.github.namedlock.internal.tx.Locker;
import java.lang.reflect.Method;
import java.util.function.Supplier;
import org.aopalliance.aop.Advice;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.core.Ordered;

/**
 * Applies {@link MysqlNamedLock}. It is an advisor, like those of Spring's own annotations, because
 * an AspectJ pointcut misses an annotation on an interface or an overridden method.
 */
public final class LockAdvisor extends StaticMethodMatcherPointcut
    implements PointcutAdvisor, Ordered {
  /** Inside method security, and outside transactions and caches. */
  private static final int ORDER = Ordered.LOWEST_PRECEDENCE - 100;

  private final LockedMethods methods;
  private final LockInterceptor advice;

  public LockAdvisor(LockedMethods methods, Supplier<Locker> locker) {
    this.methods = methods;
    advice = new LockInterceptor(methods, locker);
    setClassFilter(type -> !methods.of(type).isEmpty());
  }

  @Override
  public boolean matches(Method method, Class<?> targetClass) {
    return methods.of(targetClass).containsKey(method);
  }

  @Override
  public Pointcut getPointcut() {
    return this;
  }

  @Override
  public Advice getAdvice() {
    return advice;
  }

  @Override
  public int getOrder() {
    return ORDER;
  }
}
