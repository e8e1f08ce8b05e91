package io.github.namedlock;

import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The locks of {@link MysqlNamedLock} as a bean, with the same guarantees. Names are plain text
 * here, never templates.
 *
 * <p>Methods that take a lock throw {@link NamedLockBusyException}, {@link
 * NamedLockDeadlockException} or {@link NamedLockUnavailableException} when they cannot have it. On
 * an interrupted thread they throw {@link NamedLockException} and keep the interrupt flag.
 */
public interface NamedLocks {

  /** Takes all the names or none. Without a timeout, waits for {@code namedlock.timeout}. */
  HeldLock acquire(Collection<String> names, LockOptions options);

  default HeldLock acquire(String name, LockOptions options) {
    return acquire(Collections.singletonList(name), options);
  }

  default HeldLock acquire(String name, Duration timeout) {
    return acquire(name, LockOptions.defaults().withTimeout(timeout));
  }

  default HeldLock acquire(String name) {
    return acquire(name, LockOptions.defaults());
  }

  /** Takes all the names, or is empty if one is busy. Without a timeout, does not wait. */
  Optional<HeldLock> tryAcquire(Collection<String> names, LockOptions options);

  default Optional<HeldLock> tryAcquire(String name, LockOptions options) {
    return tryAcquire(Collections.singletonList(name), options);
  }

  default Optional<HeldLock> tryAcquire(String name) {
    return tryAcquire(name, LockOptions.defaults());
  }

  /** Does the work under the lock and returns its result. */
  default <T extends @Nullable Object, E extends Exception> T call(
      String name, LockOptions options, Work<T, E> work) throws E {
    try (HeldLock ignored = acquire(name, options)) {
      return work.call();
    }
  }

  default <T extends @Nullable Object, E extends Exception> T call(String name, Work<T, E> work)
      throws E {
    return call(name, LockOptions.defaults(), work);
  }

  /** Does the work under the lock. */
  default void run(String name, LockOptions options, Runnable work) {
    call(
        name,
        options,
        () -> {
          work.run();
          return true;
        });
  }

  default void run(String name, Runnable work) {
    run(name, LockOptions.defaults(), work);
  }

  /**
   * Runs a task on one node at a time, on a thread of its own that holds the exclusive lock of this
   * name. The task is interrupted if the lock is lost. When it ends, for whatever reason, the lock
   * goes to another node, and this one stands again after a second.
   *
   * <p>It returns at once. A node stands only while its application context is running.
   */
  Leadership lead(String name, Leadership.Task task);

  /**
   * Asks the server who has the lock, or one of those that share it. Of the options, {@code
   * prefixed}, {@code permits} and {@code mode} count.
   */
  Optional<LockHolder> holder(String name, LockOptions options);

  default Optional<LockHolder> holder(String name) {
    return holder(name, LockOptions.defaults());
  }

  /**
   * Asks the server whether nobody has this exclusive lock. The answer can be out of date at once.
   */
  default boolean isFree(String name) {
    return holder(name).isEmpty();
  }

  /**
   * Checks the current thread's locks, for use before an effect that cannot be rolled back.
   *
   * @throws NamedLockLostException if one was lost
   * @throws IllegalStateException if the thread has none
   */
  void assertHeld();

  /**
   * The {@linkplain HeldLock#token() fencing token} of the current thread's locks.
   *
   * @throws IllegalStateException if the thread has none
   */
  long token();

  /** Work that returns a value and may throw a checked exception. */
  @FunctionalInterface
  interface Work<T extends @Nullable Object, E extends Exception> {
    T call() throws E;
  }
}
