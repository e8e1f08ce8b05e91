package io.github.namedlock.kinds;

import io.github.namedlock.LockMode;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.support.Kind;
import java.util.function.Supplier;
import reactor.core.publisher.Mono;

/** Annotated methods for each {@link Kind}. {@code run} may return a future. */
abstract class Work {

  abstract Object run(Supplier<Object> work);

  abstract Mono<Object> publish(Mono<Object> work);

  static Class<? extends Work> of(Kind kind) {
    return switch (kind) {
      case EXCLUSIVE -> Exclusive.class;
      case PERMIT -> Permit.class;
      case READ -> Read.class;
      case WRITE -> Write.class;
    };
  }

  static class Exclusive extends Work {
    @Override
    @MysqlNamedLock(value = "exclusive")
    Object run(Supplier<Object> work) {
      return work.get();
    }

    @Override
    @MysqlNamedLock(value = "exclusive")
    Mono<Object> publish(Mono<Object> work) {
      return work;
    }
  }

  static class Permit extends Work {
    @Override
    @MysqlNamedLock(value = "permit", permits = "${permits:2}")
    Object run(Supplier<Object> work) {
      return work.get();
    }

    @Override
    @MysqlNamedLock(value = "permit", permits = "${permits:2}")
    Mono<Object> publish(Mono<Object> work) {
      return work;
    }
  }

  static class Read extends Work {
    @Override
    @MysqlNamedLock(value = "read", mode = LockMode.READ)
    Object run(Supplier<Object> work) {
      return work.get();
    }

    @Override
    @MysqlNamedLock(value = "read", mode = LockMode.READ)
    Mono<Object> publish(Mono<Object> work) {
      return work;
    }
  }

  static class Write extends Work {
    @Override
    @MysqlNamedLock(value = "write", mode = LockMode.WRITE)
    Object run(Supplier<Object> work) {
      return work.get();
    }

    @Override
    @MysqlNamedLock(value = "write", mode = LockMode.WRITE)
    Mono<Object> publish(Mono<Object> work) {
      return work;
    }
  }
}
