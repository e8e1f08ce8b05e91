package io.github.namedlock.internal.core;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;

/**
 * The engine's one lock. A step changes state under it; whatever could block or call out is put off
 * until the step has let go.
 */
final class Monitor {
  private final Consumer<Boolean> flush;
  private final Deque<Runnable> followUps = new ArrayDeque<>();
  private List<Runnable> effects = new ArrayList<>();
  private boolean here;
  private boolean submitted;

  Monitor(Consumer<Boolean> flush) {
    this.flush = flush;
  }

  /** A step on a thread that must not block. */
  void step(Runnable change) {
    step(false, change);
  }

  /** {@code here} says whether this thread may send the statement that the step leads to. */
  void step(boolean here, Runnable change) {
    List<Runnable> due;
    boolean send;
    synchronized (this) {
      this.here = here;
      submitted = false;
      change.run();
      for (Runnable next; (next = followUps.poll()) != null; ) {
        next.run();
      }
      if (effects.isEmpty()) {
        return;
      }
      due = effects;
      effects = new ArrayList<>();
      send = submitted;
    }
    due.forEach(Runnable::run);
    if (send) {
      flush.accept(here);
    }
  }

  /** Runs a change later in this step, which keeps a chain of hand-overs off the stack. */
  void then(Runnable change) {
    followUps.add(change);
  }

  /** Runs an effect once this step has let go. */
  void after(Runnable effect) {
    effects.add(effect);
  }

  /** Like {@link #after}, for a request to the server. It is told the step's {@code here}. */
  void submit(Consumer<Boolean> request) {
    boolean mayBlock = here;
    submitted = true;
    effects.add(() -> request.accept(mayBlock));
  }
}
