package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.lang.ref.WeakReference;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Looks for signs that the application has forgotten to close a {@code HeldLock}. Only the timer
 * calls it.
 */
final class HandleWatch {

  /** Where the threads of the JDK's pools, and of Tomcat's, are between two tasks. */
  private static final Pattern BETWEEN_TASKS =
      Pattern.compile(".*(ThreadPoolExecutor\\.getTask|ForkJoinPool\\.awaitWork)");

  /** Its stack trace is the place where the lock was taken. */
  final Throwable takenAt = new Throwable("The lock was taken here");

  private final WeakReference<Object> handle;
  private final long since = System.nanoTime();
  private long nextLookAfter = SECONDS.toNanos(1);
  private boolean reported;

  HandleWatch(Object handle) {
    this.handle = new WeakReference<>(handle);
  }

  /** Says, once, why the handle seems forgotten while its thread lives on. */
  @Nullable String newSignOfNeglect(Thread thread, long now) {
    if (reported) {
      return null;
    }
    String sign = null;
    if (handle.refersTo(null)) {
      sign = "nothing refers to its HeldLock any more";
    } else if (isBetweenTasks(thread, now)) {
      sign = "the task that took it has ended";
    }
    reported = sign != null;
    return sign;
  }

  /** Reading another thread's stack is costly, so a long hold is looked at ever less often. */
  private boolean isBetweenTasks(Thread thread, long now) {
    if (now - since < nextLookAfter || LockSupport.getBlocker(thread) == null) {
      return false;
    }
    nextLookAfter = 2 * (now - since);
    return Stream.of(thread.getStackTrace())
        .anyMatch(
            frame ->
                BETWEEN_TASKS
                    .matcher(frame.getClassName() + "." + frame.getMethodName())
                    .matches());
  }
}
