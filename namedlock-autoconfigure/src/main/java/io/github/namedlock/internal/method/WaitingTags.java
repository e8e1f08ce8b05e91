package io.github.namedlock.internal.method;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.internal.jobs.RunTag;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * The tags of a publisher's runs, until a subscription that advice has moved to another thread
 * comes for them. Runs can fall due in quick succession, so each subscription gets a tag of its
 * own. The monitor guards the fields.
 */
final class WaitingTags {

  /** No subscription comes for a run that advice has declined. */
  private static final long KEPT_NANOS = SECONDS.toNanos(5);

  private record Waiting(RunTag tag, long since) {}

  private final Deque<Waiting> waiting = new ArrayDeque<>();
  private @Nullable RunTag latest;

  synchronized void add(RunTag tag) {
    dropSpent();
    waiting.add(new Waiting(tag, System.nanoTime()));
    latest = tag;
  }

  /** The oldest. With none waiting the subscription is a retry, which continues the latest run. */
  synchronized @Nullable RunTag take() {
    dropSpent();
    return waiting.isEmpty() ? latest : waiting.remove().tag();
  }

  private void dropSpent() {
    long now = System.nanoTime();
    waiting.removeIf(entry -> entry.tag().wasReached() || now - entry.since() > KEPT_NANOS);
  }
}
