package io.github.namedlock.internal.tx;

import org.mybatis.spring.SqlSessionHolder;
import org.springframework.util.ClassUtils;

/** What locks need from MyBatis. It works without that on the classpath. */
final class MyBatis {
  private static final boolean PRESENT =
      ClassUtils.isPresent("org.mybatis.spring.SqlSessionHolder", MyBatis.class.getClassLoader());

  private MyBatis() {}

  /** A session that is bound to the thread answers a repeated query from memory. */
  static void forgetResults() {
    for (Object resource : BoundConnections.resources()) {
      if (PRESENT && resource instanceof SqlSessionHolder holder) {
        holder.getSqlSession().clearCache();
      }
    }
  }
}
