package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.namedlock.internal.core.Events;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.Spelling;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The locked jobs of one node and their run markers. The monitor guards the two maps and the list
 * of watchers. The timer takes it, so no watcher is called under it.
 */
public final class Jobs {
  /** Two heartbeats and a little, by when every node has taken back the markers it remembers. */
  private static final Duration SETTLE = Duration.ofMillis(2100);

  /** A little over one heartbeat, by when the other nodes have seen a new marker. */
  private static final long SHOW_NANOS = MILLISECONDS.toNanos(1300);

  private final LockEngine engine;
  private final LockClient client;
  private final List<ScheduledJob> jobs = new CopyOnWriteArrayList<>();
  private final List<Consumer<ScheduledJob>> watchers = new ArrayList<>();
  private final Map<String, RunMarkers> byIdentity = new HashMap<>();
  private final Map<ScheduledJob, RunMarkers> byJob = new HashMap<>();
  private @Nullable Spelling identifiedWith;
  private volatile long shownAt = System.nanoTime();

  public Jobs(LockEngine engine) {
    this.engine = engine;
    client = engine.client();
    engine.threads().onTick(this::tick);
  }

  public List<ScheduledJob> all() {
    return List.copyOf(jobs);
  }

  /** Tells a watcher of every job, present and future. It may block the thread that tells it. */
  public void watch(Consumer<ScheduledJob> watcher) {
    List<ScheduledJob> present;
    synchronized (this) {
      watchers.add(watcher);
      present = all();
    }
    present.forEach(watcher);
  }

  void add(ScheduledJob job) {
    List<Consumer<ScheduledJob>> watching;
    synchronized (this) {
      jobs.add(job);
      identitiesChanged();
      watching = List.copyOf(watchers);
    }
    watching.forEach(watcher -> watcher.accept(job));
    client.connect();
  }

  Events events() {
    return engine.events();
  }

  LibraryThreads threads() {
    return engine.threads();
  }

  @Nullable HelperSession session() {
    return client.current();
  }

  @Nullable HelperSession settledSession() {
    LeasedSession session = client.current();
    return session != null && session.age().compareTo(SETTLE) >= 0 ? session : null;
  }

  /** How long a job that is scheduled now should put off its first run. */
  Duration untilSettled() {
    LeasedSession session = client.current();
    Duration left = session == null ? SETTLE : SETTLE.minus(session.age());
    return left.isNegative() ? Duration.ZERO : left.plusMillis(20);
  }

  synchronized void identitiesChanged() {
    identifiedWith = null;
  }

  synchronized RunMarkers markers(ScheduledJob job) {
    identify();
    // A job that was cancelled a moment ago can still be firing.
    return byJob.computeIfAbsent(
        job, cancelled -> markers(identities(job, requireNonNull(identifiedWith)).get(0), job));
  }

  private RunMarkers markers(String identity, ScheduledJob job) {
    return byIdentity.computeIfAbsent(
        identity, key -> new RunMarkers(key, job.timetable(), job.clock()));
  }

  /** Gives each job the shortest identity that no other job on this node shares. */
  private void identify() {
    Spelling spelling = requireNonNull(client.spelling());
    if (identifiedWith == spelling) {
      return;
    }
    Map<String, Long> uses =
        jobs.stream()
            .flatMap(job -> identities(job, spelling).stream())
            .collect(Collectors.groupingBy(identity -> identity, Collectors.counting()));
    Map<String, Integer> twins = new HashMap<>();
    byJob.clear();
    for (ScheduledJob job : jobs) {
      List<String> choices = identities(job, spelling);
      String longest = choices.get(choices.size() - 1);
      String identity =
          choices.stream()
              .filter(choice -> uses.getOrDefault(choice, 0L) == 1)
              .findFirst()
              .orElseGet(() -> longest + "\n" + twins.merge(longest, 1, Integer::sum));
      byJob.put(job, markers(identity, job));
    }
    Set<RunMarkers> inUse = new HashSet<>(byJob.values());
    byIdentity.values().forEach(markers -> markers.setRetired(!inUse.contains(markers)));
    // This comes last, so that the work is done again if an Error cuts it short.
    identifiedWith = spelling;
  }

  /** Lock names and schedule; then with the method's name; then with the bean's. A fixed format. */
  private static List<String> identities(ScheduledJob job, Spelling spelling) {
    ScheduledJob.Target target = job.target();
    Stream<String> locks =
        job.lockNames().isEmpty()
            ? Stream.of(spelling.prefix())
            : job.lockNames().stream()
                .map(name -> spelling.of(name, target.method().isPrefixed()).key());
    String shortest =
        locks.sorted().distinct().collect(Collectors.joining("\n")) + "\n" + job.schedule();
    String withMethod = shortest + "\n" + target.method().method().getName();
    return List.of(shortest, withMethod, withMethod + "\n" + target.beanName());
  }

  private void tick(long now) {
    if (jobs.removeIf(ScheduledJob::isCancelled)) {
      identitiesChanged();
    }
    jobs.forEach(ScheduledJob::tick);
    LeasedSession session = client.current();
    if (session != null && session.isHeartbeatDue(now)) {
      List<RunMarkers> allMarkers;
      synchronized (this) {
        identify();
        byIdentity.values().removeIf(RunMarkers::isSpent);
        allMarkers = List.copyOf(byIdentity.values());
      }
      allMarkers.forEach(markers -> markers.look(session));
    }
  }

  void runStarted() {
    shownAt = System.nanoTime() + SHOW_NANOS;
  }

  /** Before shutdown, waits until the other nodes have seen the latest run's marker. */
  public void awaitMarkersSeen() {
    try {
      NANOSECONDS.sleep(shownAt - System.nanoTime());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
