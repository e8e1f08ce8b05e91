package io.github.namedlock.internal.method;

import io.github.namedlock.MysqlNamedLock;
import java.lang.reflect.Method;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.aspectj.lang.annotation.DeclarePrecedence;
import org.aspectj.lang.reflect.MethodSignature;
import org.jspecify.annotations.Nullable;

/**
 * Applies {@link MysqlNamedLock} inside the method itself, where AspectJ's agent or compiler has
 * woven it in. That reaches the calls that pass a proxy by. It is no bean, and has the same place
 * among Spring's own aspects as {@link LockAdvisor} has among its advisors.
 */
@Aspect
@DeclarePrecedence(
    "org.springframework.security..* || org.springframework.scheduling..*,"
        + " io.github.namedlock.internal.method.LockAspect,"
        + " org.springframework.transaction..* || org.springframework.cache..*")
public final class LockAspect {

  private static final LockAspect INSTANCE = new LockAspect();

  /** The weaver would add this, but only where the application has it weave the library too. */
  public static LockAspect aspectOf() {
    return INSTANCE;
  }

  public static boolean hasAspect() {
    return true;
  }

  @Around(Weaving.POINTCUT)
  public @Nullable Object lock(ProceedingJoinPoint call) throws Throwable {
    return intercept(call);
  }

  /** Apart from the advice, whose code the weaver may copy into the application's classes. */
  public static @Nullable Object intercept(ProceedingJoinPoint call) throws Throwable {
    Method method = ((MethodSignature) call.getSignature()).getMethod();
    Object target = call.getThis();
    return AspectConnector.interceptorFor(target, method)
        .fromAspect(target, method, call.getArgs(), call::proceed);
  }
}
