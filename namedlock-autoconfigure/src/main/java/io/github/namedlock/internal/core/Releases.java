package io.github.namedlock.internal.core;

import io.github.namedlock.internal.server.ServerLock;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One queue's releases that are on their way. The {@code LockTable}'s monitor guards it. */
final class Releases {

  private record Release(CompletableFuture<Void> done, @Nullable LocalHold lastHold) {}

  private final List<Release> pending = new ArrayList<>(0);
  private final Events events;

  Releases(Events events) {
    this.events = events;
  }

  /** Doing so twice does no harm. {@code lastHold} hears how it went. */
  void release(ServerLock lock, @Nullable LocalHold lastHold, Step step) {
    CompletableFuture<Void> done = lock.release();
    pending.add(new Release(done, lastHold));
    if (lastHold != null) {
      lastHold.released = done;
    }
    step.flush(lock.session());
  }

  void readAnswers(Step step) {
    for (int i = pending.size() - 1; i >= 0; i--) {
      Release release = pending.get(i);
      if (release.done().isDone()) {
        LocalHold hold = release.lastHold();
        if (hold != null && hold.releaseFailed()) {
          hold.reportLoss(events, step);
        }
        pending.remove(i);
      }
    }
  }

  boolean isEmpty() {
    return pending.isEmpty();
  }

  CompletableFuture<?> first() {
    return pending.get(0).done();
  }

  List<LocalHold> holds() {
    return pending.stream().map(Release::lastHold).filter(Objects::nonNull).toList();
  }
}
