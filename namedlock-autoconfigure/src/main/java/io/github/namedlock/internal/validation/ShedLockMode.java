package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.InvalidLockException;
import java.lang.reflect.Method;
import java.util.List;
import org.springframework.aop.Advisor;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ClassUtils;

/**
 * Refuses a job that also has ShedLock's annotation, unless ShedLock applies that in the bean's
 * proxy. In its other mode it looks for the method in the scheduler's task, which this library
 * replaces. It then takes no lock, and the nodes that have only ShedLock would repeat each run.
 */
final class ShedLockMode {

  private static final String PACKAGE = "net.javacrumbs.shedlock.";

  private ShedLockMode() {}

  static void check(Method job, List<Advisor> advisors, ConfigurableListableBeanFactory beans) {
    if (MergedAnnotations.from(job, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY)
            .isPresent(PACKAGE + "spring.annotation.SchedulerLock")
        && advisors.stream().noneMatch(advisor -> advisor.getClass().getName().startsWith(PACKAGE))
        && isInUse(beans)) {
      throw new InvalidLockException(
          job,
          "ShedLock wraps the scheduler (PROXY_SCHEDULER) and would not see this job, so nodes that"
              + " have only ShedLock would repeat its runs",
          "Use @EnableSchedulerLock(interceptMode = PROXY_METHOD), which takes the same ShedLock"
              + " lock. Or remove @SchedulerLock, once every node has @MysqlNamedLock.");
    }
  }

  private static boolean isInUse(ConfigurableListableBeanFactory beans) {
    Class<?> provider =
        ClassUtils.resolveClassName(PACKAGE + "core.LockProvider", beans.getBeanClassLoader());
    return BeanFactoryUtils.beanNamesForTypeIncludingAncestors(beans, provider, true, false).length
        > 0;
  }
}
