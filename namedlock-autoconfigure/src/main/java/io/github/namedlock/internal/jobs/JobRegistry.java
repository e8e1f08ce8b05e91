package io.github.namedlock.internal.jobs;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.namedlock.JobOptions;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.tables.OptionalTables;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The scheduled jobs of one node, and the markers of their runs. The monitor guards the two maps,
 * and is never held while the application's code runs.
 */
public final class JobRegistry {

  /** Two heartbeats and a little, by when every node has taken back the markers it remembers. */
  private static final Duration SETTLE = Duration.ofMillis(2100);

  /** A little over one heartbeat, by when the other nodes have seen a new marker. */
  private static final long SHOW_NANOS = MILLISECONDS.toNanos(1300);

  final JobNode node;

  final OptionalTables tables;

  /** Set when the tables may have an unfinished run that this node has not seen. */
  final AtomicBoolean rowsToWatch = new AtomicBoolean();

  /** {@code namedlock.jobs.claim}. */
  final boolean claims;

  /** The lock names of the jobs with partitions, which nobody may take. */
  final Set<String> splitNames = ConcurrentHashMap.newKeySet();

  /** The parts that have not ended, the calls that may yet claim one, and work on the tables. */
  final AtomicInteger workInProgress = new AtomicInteger();

  /** Whether the application has begun to shut down. */
  volatile boolean closing;

  /** By {@link Schedule#signature}. Several are instances of one bean. */
  private final Map<String, List<Schedule>> schedules = new LinkedHashMap<>();

  private final Map<String, RunMarkers> markersByIdentity = new HashMap<>();
  private final Set<TaggingTask> waiting = ConcurrentHashMap.newKeySet();
  private final List<Consumer<Job>> watchers = new CopyOnWriteArrayList<>();
  private volatile boolean stopped;
  private volatile long shownAt = System.nanoTime();

  JobRegistry(JobNode node, OptionalTables tables, boolean claims) {
    this.node = node;
    this.tables = tables;
    this.claims = claims;
  }

  public String nodeName() {
    return node.name();
  }

  public OptionalTables tables() {
    return tables;
  }

  /** Those that have not been cancelled. */
  public synchronized List<Schedule> schedules() {
    return schedules.values().stream()
        .flatMap(List::stream)
        .filter(schedule -> !schedule.isCancelled())
        .toList();
  }

  /** Tells a watcher of every job, present and future, and of some more than once. */
  public void watch(Consumer<Job> watcher) {
    watchers.add(watcher);
    schedules().forEach(schedule -> watcher.accept(schedule.job()));
  }

  /** Why this node cannot have a job with these options, if it cannot. */
  public @Nullable String lacksTablesFor(JobOptions options) {
    String option =
        options.attempts() > 1 ? "attempts" : options.catchUp().isZero() ? null : "catchUp";
    return option == null || tables.areOn() ? null : option + " needs tables";
  }

  /**
   * Starts to follow a schedule's runs.
   *
   * @return null, or another job that could not be told from this one, which is then not added
   */
  public @Nullable Job add(Schedule schedule) {
    schedule.readLockNames();
    synchronized (this) {
      List<Schedule> alike =
          schedules.computeIfAbsent(schedule.signature(), key -> new ArrayList<>(1));
      for (Schedule other : alike) {
        if (!other.isCancelled() && !other.job().name().equals(schedule.job().name())) {
          return other.job();
        }
      }
      alike.add(schedule);
      splitNames.addAll(schedule.splitNames());
    }
    watchers.forEach(watcher -> watcher.accept(schedule.job()));
    rowsToWatch.set(true);
    node.connect();
    return null;
  }

  /** Before the node turns callers away, as whatever it claimed then would be lost to all nodes. */
  public void stopClaiming() {
    stopped = true;
  }

  /** When a stopped node starts again. */
  public void resumeClaiming() {
    if (stopped && !schedules().isEmpty()) {
      node.connect();
    }
    stopped = false;
  }

  /** Markers outlast their schedule, so a job that is scheduled again repeats nothing. */
  synchronized JobMarkers markers(Schedule schedule, List<String> lockNames) {
    return schedule.markers(lockNames, node.spelling(), this::markers);
  }

  private RunMarkers markers(String identity, Timetable timetable, Clock clock) {
    RunMarkers markers = markersByIdentity.get(identity);
    if (markers == null) {
      markers = new RunMarkers(identity, timetable, clock, node::nanoTime);
      markersByIdentity.put(identity, markers);
    } else {
      markers.setTimetable(timetable);
    }
    return markers;
  }

  /** The running names of the runs and parts that this node has claimed and not finished. */
  synchronized Set<String> runningNames() {
    return markersByIdentity.values().stream()
        .filter(RunMarkers::isRunning)
        .map(markers -> markers.runningName)
        .collect(Collectors.toSet());
  }

  /** The session to claim on, once it has been open long enough for the markers to be known. */
  @Nullable HelperSession settledSession() {
    HelperSession session = node.session();
    return !stopped && node.sessionAge().compareTo(SETTLE) >= 0 ? session : null;
  }

  /** How long a job that is scheduled now should put off its first run. */
  Duration untilSettled() {
    Duration left = SETTLE.minus(node.sessionAge());
    return left.isNegative() ? Duration.ZERO : left.plusMillis(20);
  }

  void retryLater(TaggingTask task) {
    waiting.add(task);
  }

  /** Called many times a second, on a thread that must not block. */
  void retryWaitingRuns() {
    for (TaggingTask task : List.copyOf(waiting)) {
      waiting.remove(task);
      if (task.retryIfTime()) {
        waiting.add(task);
      }
    }
  }

  /** Queues a heartbeat's work for all markers. */
  void look(HelperSession session) {
    List<RunMarkers> all;
    synchronized (this) {
      schedules.values().forEach(alike -> alike.removeIf(Schedule::isCancelled));
      schedules.values().removeIf(List::isEmpty);
      Set<String> split = new HashSet<>();
      Set<RunMarkers> inUse = new HashSet<>();
      for (Schedule schedule : schedules()) {
        split.addAll(schedule.splitNames());
        schedule.watchedNames().forEach(names -> inUse.addAll(markers(schedule, names).all()));
      }
      splitNames.retainAll(split);
      splitNames.addAll(split);
      markersByIdentity.values().forEach(markers -> markers.setRetired(!inUse.contains(markers)));
      markersByIdentity.values().removeIf(RunMarkers::isSpent);
      all = List.copyOf(markersByIdentity.values());
    }
    all.forEach(markers -> markers.look(session));
  }

  /** Whether the node may begin new work on the tables. */
  boolean isActive() {
    return !stopped && !closing;
  }

  /** Has a worker use the tables, which log their own failures. Shutdown waits for it. */
  void inBackground(Runnable work) {
    workInProgress.incrementAndGet();
    node.execute(
        () -> {
          try {
            work.run();
          } catch (SessionFailure logged) {
            rowsToWatch.set(true);
          } finally {
            workInProgress.decrementAndGet();
          }
        });
  }

  void markerTaken() {
    shownAt = System.nanoTime() + SHOW_NANOS;
  }

  /**
   * Waits until the runs in progress have ended and been reported, unless this thread is in one.
   */
  public void awaitRuns(Duration timeout) {
    long started = System.nanoTime();
    while (workInProgress.get() > 0
        && CurrentRun.get() == null
        && !Thread.currentThread().isInterrupted()
        && timeout.minusNanos(System.nanoTime() - started).compareTo(Duration.ZERO) > 0) {
      Futures.sleep(10);
    }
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
