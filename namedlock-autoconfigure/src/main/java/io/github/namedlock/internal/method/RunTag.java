package io.github.namedlock.internal.method;

import io.github.namedlock.RunOutcome;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Tells a scheduled run from any other call. The scheduler puts the tag on its thread, and the
 * lock's advice takes it and reports how the call ended. A tag names one method of one bean, and
 * can be taken once, by any thread.
 */
public final class RunTag {
  private static final ThreadLocal<@Nullable RunTag> ON_THREAD = new ThreadLocal<>();

  private final Object bean;
  private final LockedMethod method;
  private final Consumer<RunOutcome> onEnd;
  private final AtomicBoolean taken = new AtomicBoolean();

  /** {@code bean} is what the proxy calls, not the proxy. */
  public RunTag(Object bean, LockedMethod method, Consumer<RunOutcome> onEnd) {
    this.bean = bean;
    this.method = method;
    this.onEnd = onEnd;
  }

  /** Runs a task with this tag on its thread. */
  public void run(Runnable task) {
    RunTag outer = swap(this);
    try {
      task.run();
    } finally {
      swap(outer);
    }
  }

  /** Whether the caller is the first to take the tag, and so is the one to end the run. */
  public boolean take() {
    return !taken.getAndSet(true);
  }

  /** Takes this thread's tag if it names this call, and returns who is to hear how that ends. */
  static Consumer<RunOutcome> takeFor(MethodCall call) {
    RunTag tag = call.method().isJob() ? ON_THREAD.get() : null;
    return tag != null && tag.names(call) && tag.take() ? tag.onEnd : outcome -> {};
  }

  private boolean names(MethodCall call) {
    return method.method.equals(call.method().method)
        && (call.target() == null || call.target() == bean);
  }

  /** Replaces this thread's tag, and returns the one that it had. */
  static @Nullable RunTag swap(@Nullable RunTag tag) {
    RunTag previous = ON_THREAD.get();
    if (tag == null) {
      ON_THREAD.remove();
    } else {
      ON_THREAD.set(tag);
    }
    return previous;
  }
}
