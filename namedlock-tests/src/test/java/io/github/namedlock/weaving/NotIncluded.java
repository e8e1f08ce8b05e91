package io.github.namedlock.weaving;

import io.github.namedlock.MysqlNamedLock;

/** No weaver is told of this class. */
class NotIncluded {
  @MysqlNamedLock("a")
  final void work() {}
}
