package io.github.namedlock.faults;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.LoggerFactory;

/** What a child JVM can do to itself. */
final class Trouble {

  private static Object[] ballast;
  private static volatile boolean heapFull;

  private Trouble() {}

  /** Takes every byte of the heap, and whatever becomes free, for a time. */
  static void fillHeap(long millis) {
    heapFull = true;
    for (int size = 1 << 20; size > 0; size /= 16) {
      allocateUntilFull(size);
    }
    for (long end = System.nanoTime() + millis * 1_000_000; end - System.nanoTime() > 0; ) {
      allocateUntilFull(0);
      LockSupport.parkNanos(20_000_000);
    }
    ballast = null;
    heapFull = false;
  }

  static boolean isHeapFull() {
    return heapFull;
  }

  private static void allocateUntilFull(int size) {
    try {
      while (true) {
        Object[] next = new Object[1 + size];
        next[0] = ballast;
        ballast = next;
      }
    } catch (OutOfMemoryError full) {
      // That is the aim.
    }
  }

  /**
   * Makes a call with no stack left, and then with ever more until it has room, so that an overflow
   * strikes at each depth inside it. Returns how many calls failed.
   */
  static int overflowInside(Runnable call) {
    int[] failuresAndSuccesses = new int[2];
    dive(call, failuresAndSuccesses);
    return failuresAndSuccesses[0];
  }

  @SuppressWarnings("InfiniteRecursion")
  private static void dive(Runnable call, int[] failuresAndSuccesses) {
    try {
      dive(call, failuresAndSuccesses);
    } catch (StackOverflowError bottom) {
      // The way back up starts here.
    }
    if (failuresAndSuccesses[1] < 150) {
      try {
        call.run();
        failuresAndSuccesses[1]++;
      } catch (RuntimeException | Error e) {
        failuresAndSuccesses[0]++;
      }
    }
  }

  /** Blocks every thread that logs, until the result is run. */
  static Runnable blockLog() {
    CompletableFuture<Void> unblocked = new CompletableFuture<>();
    AppenderBase<ILoggingEvent> blocker =
        new AppenderBase<>() {
          @Override
          protected void append(ILoggingEvent event) {
            unblocked.join();
          }
        };
    blocker.start();
    Logger root = (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
    root.addAppender(blocker);
    return () -> {
      root.detachAppender(blocker);
      unblocked.complete(null);
    };
  }

  static boolean canStartThread() {
    try {
      new Thread(() -> {}).start();
      return true;
    } catch (OutOfMemoryError e) {
      return false;
    }
  }
}
