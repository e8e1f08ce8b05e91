package io.github.namedlock.internal.leader;

import io.github.namedlock.HeldLock;
import io.github.namedlock.Leadership;
import io.github.namedlock.internal.server.LibraryThreads;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.context.SmartLifecycle;

/**
 * The elections that this node has entered. It stands in them while the application context runs:
 * no task starts before the beans are ready, and all are stopped in the first phase of the
 * shutdown. The monitor guards the fields.
 */
public final class Leaders implements SmartLifecycle {

  /** What a leader's lock is counted under in metrics. */
  public static final String LABEL = "NamedLocks.lead";

  /** One election, as this node sees it. */
  public record LeaderState(String name, boolean leader) {}

  private final LibraryThreads threads;
  private final Duration closeTimeout;
  private final Set<Candidate> candidates = new LinkedHashSet<>();

  /** Those that were closed, for as long as their tasks may be running. */
  private final Set<Candidate> leaving = new HashSet<>();

  private boolean running;

  public Leaders(LibraryThreads threads, Duration closeTimeout) {
    this.threads = threads;
    this.closeTimeout = closeTimeout;
  }

  public synchronized Leadership enter(
      String name, Supplier<HeldLock> waitForLock, Leadership.Task task) {
    Candidate candidate = new Candidate(name, waitForLock, task);
    if (running) {
      candidate.stand(threads::newThread);
    }
    candidates.add(candidate);
    return new Leadership() {
      @Override
      public boolean isLeader() {
        return candidate.isLeader();
      }

      @Override
      public void close() {
        remove(candidate);
        withdrawAndWait(List.of(candidate));
      }
    };
  }

  private synchronized void remove(Candidate candidate) {
    candidates.remove(candidate);
    leaving.removeIf(Candidate::hasEnded);
    leaving.add(candidate);
  }

  public synchronized List<LeaderState> snapshot() {
    return candidates.stream()
        .map(candidate -> new LeaderState(candidate.name, candidate.isLeader()))
        .toList();
  }

  @Override
  public synchronized boolean isRunning() {
    return running;
  }

  @Override
  public synchronized void start() {
    running = true;
    candidates.forEach(candidate -> candidate.stand(threads::newThread));
  }

  @Override
  public void stop() {
    List<Candidate> all;
    synchronized (this) {
      running = false;
      all = Stream.concat(candidates.stream(), leaving.stream()).toList();
    }
    withdrawAndWait(all);
  }

  private void withdrawAndWait(List<Candidate> some) {
    some.forEach(Candidate::withdraw);

    try {
      for (Candidate candidate : some) {
        candidate.awaitEnd(closeTimeout);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
