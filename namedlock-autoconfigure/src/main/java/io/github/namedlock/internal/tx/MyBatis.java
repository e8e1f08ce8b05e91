package io.github.namedlock.internal.tx;

import org.mybatis.spring.SqlSessionHolder;

/** What locks need from MyBatis. Loaded only if it is there. */
final class MyBatis {
  private MyBatis() {}

  /** A session that is bound to the thread answers a repeated query from memory. */
  static void forgetResults(Object resource) {
    if (resource instanceof SqlSessionHolder holder) {
      holder.getSqlSession().clearCache();
    }
  }
}
