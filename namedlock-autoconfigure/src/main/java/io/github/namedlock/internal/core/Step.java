package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.namedlock.internal.server.LeasedSession;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One change under the {@code LockTable}'s monitor, with what must wait until that is let go. */
final class Step {

  /** Whether the thread that takes the step can afford to send a statement itself. */
  final boolean maySend;

  /** What the queue in hand has begun to wait for. The table looks at it again when one is done. */
  final List<CompletableFuture<?>> awaited = new ArrayList<>();

  /** The session of its latest {@link #flush}. */
  @Nullable LeasedSession flushed;

  private final List<Runnable> later = new ArrayList<>();

  Step(boolean maySend) {
    this.maySend = maySend;
  }

  /** Puts work off. An {@link Error} can drop it, so no lock may depend on it. */
  void later(Runnable work) {
    later.add(work);
  }

  /** Has the table look at the queue in hand again after a time, which may be less than a tick. */
  void wakeAfter(long nanos) {
    CompletableFuture<Boolean> alarm = new CompletableFuture<>();
    awaited.add(alarm);
    later(() -> alarm.completeOnTimeout(true, nanos, NANOSECONDS));
  }

  /** Has a session send what this step has queued on it. */
  void flush(LeasedSession session) {
    flushed = session;
    later(() -> session.flush(maySend));
  }

  void finish() {
    later.forEach(Runnable::run);
  }
}
