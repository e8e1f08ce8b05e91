package io.github.namedlock.tables;

import static org.assertj.core.api.Assertions.catchThrowable;

import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;

/** Advice that calls a job a second time if it throws. */
abstract class Retry {

  @Around("@annotation(org.springframework.scheduling.annotation.Scheduled)")
  public void around(ProceedingJoinPoint job) throws Throwable {
    if (catchThrowable(job::proceed) != null) {
      job.proceed();
    }
  }

  /** Outside the lock. */
  @Aspect
  @Order(0)
  static class Outer extends Retry {}

  /** Where Spring Retry puts its own: inside the lock, and outside the transaction. */
  @Aspect
  @Order(Ordered.LOWEST_PRECEDENCE - 1)
  static class Inner extends Retry {}
}
