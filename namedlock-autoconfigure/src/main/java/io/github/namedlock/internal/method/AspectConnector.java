package io.github.namedlock.internal.method;

import io.github.namedlock.NamedLockUnavailableException;
import java.lang.reflect.Method;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.BeanPostProcessor;

/**
 * Leads {@link LockAspect}, of which a JVM has one, to an application context. A bean locks in the
 * context that made it. A static method or any other object locks in the open context that started
 * last.
 */
public final class AspectConnector implements BeanPostProcessor, DisposableBean {

  private static final Deque<AspectConnector> OPEN = new ConcurrentLinkedDeque<>();
  private static final WeakIdentityMap<AspectConnector> BY_BEAN = new WeakIdentityMap<>();

  /** Null once the context has closed, so that its beans cannot keep it in memory. */
  private volatile @Nullable LockInterceptor interceptor;

  public AspectConnector(LockInterceptor interceptor) {
    this.interceptor = interceptor;
    OPEN.push(this);
  }

  static LockInterceptor interceptorFor(@Nullable Object target, Method method) {
    AspectConnector own = target == null ? null : BY_BEAN.get(target);
    AspectConnector context = own != null ? own : OPEN.peek();
    LockInterceptor interceptor = context == null ? null : context.interceptor;
    if (interceptor == null) {
      throw new NamedLockUnavailableException(
          InvalidLockException.describe(method)
              + " did not run, because it cannot take its lock: "
              + (own != null
                  ? "the application context of its bean has closed."
                  : "no application context with namedlock's auto-configuration is open. Call it"
                      + " after the application has started, and before it closes."),
          null);
    }
    return interceptor;
  }

  /** In time for the bean's init methods. */
  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    return postProcessAfterInitialization(bean, name);
  }

  /** The object of a {@code FactoryBean} comes only here. */
  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    LockInterceptor open = interceptor;
    for (Object layer = bean; layer != null; layer = AopProxyUtils.getSingletonTarget(layer)) {
      if (open != null && open.methods.anyWoven(layer.getClass())) {
        BY_BEAN.put(layer, this);
      }
    }
    return bean;
  }

  @Override
  public void destroy() {
    OPEN.remove(this);
    interceptor = null;
  }
}
