package io.github.namedlock.integration;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.method.KeyText;
import io.github.namedlock.internal.server.Names;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ConcurrentModificationException;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;
import org.springframework.integration.support.locks.LockRegistry;

/**
 * A {@link LockRegistry} whose locks are named locks, for aggregators and for {@code
 * LockRegistryLeaderInitiator}. A key's {@code toString()} is the lock's name. A key is refused
 * with an {@link IllegalArgumentException} if that text could differ for an equal key, as it does
 * for a {@code Date} or an array.
 */
public final class NamedLockRegistry implements LockRegistry {
  private static final Duration NO_LIMIT = Duration.ofSeconds(-1);

  private final NamedLocks locks;
  private final LockOptions options;

  /** By thread, as a lock may be released through another object that was obtained for its key. */
  private final ThreadLocal<Map<String, Deque<HeldLock>>> held =
      ThreadLocal.withInitial(HashMap::new);

  /** Users of {@link Lock} expect no interrupt, so they learn of a loss on re-entry or unlock. */
  public NamedLockRegistry(NamedLocks locks) {
    this(locks, LockOptions.defaults().withInterruptOnLoss(false).withLabel("LockRegistry"));
  }

  /** The timeout in the options is replaced by that of each {@link Lock} method. */
  public NamedLockRegistry(NamedLocks locks, LockOptions options) {
    this.locks = locks;
    this.options = options;
  }

  @Override
  public Lock obtain(Object lockKey) {
    return new NamedLock(Names.check(nameOf(lockKey)));
  }

  private static @Nullable String nameOf(@Nullable Object key) {
    try {
      return key == null ? null : KeyText.of(key);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("No lock name: the key " + e.getMessage(), e);
    }
  }

  private final class NamedLock implements Lock {
    private final String name;

    NamedLock(String name) {
      this.name = name;
    }

    @Override
    public void lock() {
      takeUninterruptibly(NO_LIMIT);
    }

    @Override
    public void lockInterruptibly() throws InterruptedException {
      take(NO_LIMIT);
    }

    @Override
    public boolean tryLock() {
      return takeUninterruptibly(Duration.ZERO);
    }

    @Override
    public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
      return take(Duration.ofNanos(Math.max(0, unit.toNanos(time))));
    }

    private boolean takeUninterruptibly(Duration timeout) {
      boolean interrupted = false;
      try {
        while (true) {
          try {
            return take(timeout);
          } catch (InterruptedException e) {
            interrupted = true;
          }
        }
      } finally {
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
      }
    }

    private boolean take(Duration timeout) throws InterruptedException {
      LockOptions timed = options.withTimeout(timeout);
      try {
        // Even with no limit the answer can be "busy", at namedlock.max-waiters. That must throw.
        Optional<HeldLock> lock =
            timeout.isNegative()
                ? Optional.of(locks.acquire(name, timed))
                : locks.tryAcquire(name, timed);
        lock.ifPresent(
            taken -> held.get().computeIfAbsent(name, key -> new ArrayDeque<>(2)).push(taken));
        return lock.isPresent();
      } catch (NamedLockException e) {
        if (e.getCause() instanceof InterruptedException && Thread.interrupted()) {
          throw new InterruptedException(e.getMessage());
        }
        throw e;
      }
    }

    @Override
    public void unlock() {
      Deque<HeldLock> entries = held.get().get(name);
      if (entries == null) {
        throw new IllegalMonitorStateException(
            "This thread does not hold lock " + Names.quote(name));
      }
      HeldLock lock = entries.pop();
      if (entries.isEmpty()) {
        held.get().remove(name);
      }
      try {
        lock.close();
      } catch (NamedLockLostException e) {
        // Spring Integration's own registries report a lock that has expired in this way.
        throw new ConcurrentModificationException(e.getMessage(), e);
      }
    }

    @Override
    public Condition newCondition() {
      throw new UnsupportedOperationException("A named lock has no conditions");
    }

    private NamedLockRegistry registry() {
      return NamedLockRegistry.this;
    }

    /** Two locks are equal if either can release what the other took. */
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof NamedLock lock
          && lock.name.equals(name)
          && lock.registry().equals(registry());
    }

    @Override
    public int hashCode() {
      return name.hashCode();
    }

    @Override
    public String toString() {
      return "NamedLock " + Names.quote(name);
    }
  }
}
