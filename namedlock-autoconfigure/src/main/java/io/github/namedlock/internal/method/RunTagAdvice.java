package io.github.namedlock.internal.method;

import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.NameMatchMethodPointcutAdvisor;

/**
 * Carries a {@link RunTag} past the advice that comes before the lock's, which may move the call to
 * another thread, as {@code @Async} does. For that stretch the tag is on the invocation.
 */
public final class RunTagAdvice {
  private static final String ATTRIBUTE = RunTag.class.getName();

  private RunTagAdvice() {}

  /** Adds it to each proxy around a bean, once they have all their other advice. */
  public static void addTo(Object bean, LockedMethod job) {
    for (Object layer = bean; layer != null; layer = AopProxyUtils.getSingletonTarget(layer)) {
      if (layer instanceof Advised proxy && !proxy.isFrozen()) {
        long beforeLock =
            Stream.of(proxy.getAdvisors()).takeWhile(one -> !(one instanceof LockAdvisor)).count();
        proxy.addAdvisor((int) beforeLock, advisor(job, RunTagAdvice::moveToThread));
        proxy.addAdvisor(0, advisor(job, RunTagAdvice::moveToInvocation));
      }
    }
  }

  private static Advisor advisor(LockedMethod job, MethodInterceptor advice) {
    NameMatchMethodPointcutAdvisor advisor = new NameMatchMethodPointcutAdvisor(advice);
    advisor.setMappedName(job.method().getName());
    return advisor;
  }

  private static @Nullable Object moveToInvocation(MethodInvocation invocation) throws Throwable {
    RunTag tag = RunTag.swap(null);
    try {
      ((ProxyMethodInvocation) invocation).setUserAttribute(ATTRIBUTE, tag);
      return invocation.proceed();
    } finally {
      RunTag.swap(tag);
    }
  }

  private static @Nullable Object moveToThread(MethodInvocation invocation) throws Throwable {
    RunTag outer =
        RunTag.swap((RunTag) ((ProxyMethodInvocation) invocation).getUserAttribute(ATTRIBUTE));
    try {
      return invocation.proceed();
    } finally {
      RunTag.swap(outer);
    }
  }
}
