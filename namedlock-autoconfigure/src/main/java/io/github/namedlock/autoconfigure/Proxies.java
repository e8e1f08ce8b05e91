package io.github.namedlock.autoconfigure;

import java.lang.reflect.Modifier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;

/** Puts the library's interceptors around beans of other libraries. */
final class Proxies {
  private Proxies() {}

  /** The proxy keeps the bean's class where a subclass can pass every public method on. */
  static Object around(Object bean, MethodInterceptor interceptor) {
    Class<?> type = bean.getClass();
    ProxyFactory proxies = new ProxyFactory(bean);
    proxies.setProxyTargetClass(
        Modifier.isPublic(type.getModifiers())
            && !Modifier.isFinal(type.getModifiers())
            && Stream.of(type.getMethods())
                .filter(method -> method.getDeclaringClass() != Object.class)
                .noneMatch(method -> Modifier.isFinal(method.getModifiers())));
    proxies.addAdvice(interceptor);
    return proxies.getProxy(type.getClassLoader());
  }
}
