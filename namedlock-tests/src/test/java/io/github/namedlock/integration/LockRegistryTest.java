package io.github.namedlock.integration;

import static io.github.namedlock.support.Waits.inThread;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.support.ServerTest;
import java.util.UUID;
import java.util.concurrent.locks.Lock;
import org.junit.jupiter.api.Test;

class LockRegistryTest extends ServerTest {

  @Test
  void itsLocksBehaveLikeAnyReentrantLock() throws Throwable {
    NamedLockRegistry registry = app().start().get(NamedLockRegistry.class);
    UUID key = UUID.randomUUID();
    registry.executeLocked(
        key,
        () -> {
          assertThat(registry.obtain(key).tryLock()).isTrue();
          registry.obtain(key).unlock();
          assertThat(outsider.isFree(key.toString())).isFalse();
          assertThat(inThread(() -> registry.obtain(key).tryLock(50, MILLISECONDS)).result())
              .isFalse();
          assertThat(inThread(() -> registry.obtain(key).unlock()).failure())
              .isInstanceOf(IllegalMonitorStateException.class);
        });
    assertThat(outsider.isFree(key.toString())).isTrue();
  }

  @Test
  void interruptsAreThrownOrKeptAsLockPromises() {
    Lock lock = app().start().get(NamedLockRegistry.class).obtain("a");
    Thread.currentThread().interrupt();
    assertThatThrownBy(lock::lockInterruptibly).isInstanceOf(InterruptedException.class);
    assertThat(Thread.currentThread().isInterrupted()).isFalse();
    Thread.currentThread().interrupt();
    lock.lock();
    try {
      assertThat(Thread.interrupted()).isTrue();
      assertThat(outsider.isFree("a")).isFalse();
    } finally {
      lock.unlock();
    }
  }
}
