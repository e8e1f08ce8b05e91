package io.github.namedlock.internal.method;

import java.lang.reflect.Method;
import org.aopalliance.aop.Advice;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.core.Ordered;

/**
 * Applies {@link MysqlNamedLock} in a bean's proxy. It is an advisor, like those of Spring's own
 * annotations, because an AspectJ pointcut misses an annotation on an interface or an overridden
 * method.
 */
public final class LockAdvisor extends StaticMethodMatcherPointcut
    implements PointcutAdvisor, Ordered {
  /** Inside method security, and outside transactions and caches. */
  private static final int ORDER = Ordered.LOWEST_PRECEDENCE - 100;

  private final LockedMethods methods;
  private final MethodInterceptor advice;

  public LockAdvisor(LockInterceptor interceptor) {
    methods = interceptor.methods;
    advice = interceptor::fromProxy;
    setClassFilter(type -> !methods.of(type).isEmpty());
  }

  @Override
  public boolean matches(Method method, Class<?> targetClass) {
    LockedMethod locked = methods.of(targetClass).get(method);
    return locked != null && !locked.leftToAspect;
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
