package io.github.namedlock.internal.method;

import io.github.namedlock.internal.jobs.RunTag;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.NameMatchMethodPointcutAdvisor;
import org.springframework.scheduling.annotation.AsyncAnnotationAdvisor;

/**
 * Carries a {@link RunTag} past the advice that comes before the lock's, which may move the call to
 * another thread, as {@code @Async} does. For that stretch the tag is on the invocation.
 */
final class RunTagAdvice {

  private static final String ATTRIBUTE = RunTag.class.getName();

  private RunTagAdvice() {}

  /** Adds it to each proxy around a bean, once they have all their other advice. */
  static void addTo(Object bean, AnnotatedJob job) {
    for (Object layer = bean; layer != null; layer = AopProxyUtils.getSingletonTarget(layer)) {
      if (layer instanceof Advised proxy && !proxy.isFrozen()) {
        List<Advisor> before =
            Stream.of(proxy.getAdvisors()).takeWhile(one -> !(one instanceof LockAdvisor)).toList();
        // Straight after @Async too, so that the tries of a retry on its thread are one run.
        // A publisher fetches its tag itself, on each subscription.
        for (int position = before.size(); position > 0 && job.method.adapter == null; position--) {
          if (position == before.size()
              || before.get(position - 1) instanceof AsyncAnnotationAdvisor) {
            proxy.addAdvisor(position, advisor(job, RunTagAdvice::putOnThread));
          }
        }
        proxy.addAdvisor(0, advisor(job, putOnInvocation(job)));
      } else if (layer instanceof Advised && job.isAsync()) {
        throw new InvalidLockException(
            job.method.method,
            "its proxy is frozen, so an @Async run could not be told from any other call",
            "Do not freeze the proxy, or remove @Async.");
      }
    }
  }

  private static Advisor advisor(AnnotatedJob job, MethodInterceptor advice) {
    NameMatchMethodPointcutAdvisor advisor = new NameMatchMethodPointcutAdvisor(advice);
    advisor.setMappedName(job.method.method.getName());
    return advisor;
  }

  /** The scheduler's one call of a publisher's method is the first that each proxy sees. */
  private static MethodInterceptor putOnInvocation(AnnotatedJob job) {
    AtomicBoolean called = new AtomicBoolean();
    return invocation -> {
      ((ProxyMethodInvocation) invocation)
          .setUserAttribute(ATTRIBUTE, job.tagOfCall(!called.getAndSet(true)));
      return invocation.proceed();
    };
  }

  private static @Nullable Object putOnThread(MethodInvocation invocation) throws Throwable {
    RunTag tag = tagOf(invocation);
    return tag == null ? invocation.proceed() : tag.resume(invocation::proceed);
  }

  /** The tag that goes with a call, which for a publisher is that of the run now due. */
  static @Nullable RunTag tagOf(MethodInvocation invocation) {
    return ((ProxyMethodInvocation) invocation).getUserAttribute(ATTRIBUTE)
            instanceof Supplier<?> tag
        ? (RunTag) tag.get()
        : null;
  }
}
