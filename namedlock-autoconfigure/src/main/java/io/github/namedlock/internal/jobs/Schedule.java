package io.github.namedlock.internal.jobs;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.server.Spelling;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One schedule of one job, with the lock names under which it runs and what monitoring wants to
 * know. Any thread may call it.
 */
public final class Schedule {

  /** Lock names that a call has used are watched until this many runs have done without them. */
  private static final int RUNS_WATCHED = 3;

  private record Cached(Spelling spelling, JobMarkers markers) {}

  /** What the tables know it by. */
  record Keys(List<String> lockNames, Spelling spelling, String job, String schedule) {}

  private final Job job;
  private final String id;
  private final Timetable timetable;
  private volatile Clock clock = Clock.system(ZoneId.systemDefault());
  private final AtomicLong runsFired = new AtomicLong();
  private final Map<List<String>, Long> lastUsedInRun = new ConcurrentHashMap<>();
  private final Map<List<String>, Cached> cache = new ConcurrentHashMap<>();
  final AtomicInteger partsRunning = new AtomicInteger();
  private volatile List<String> lockNames = List.of();
  volatile @Nullable ScheduledFuture<?> future;

  private volatile @Nullable Keys keys;

  /** Hands work to the scheduler that has its task, which may reject it. */
  volatile @Nullable Executor scheduler;

  /** The calls of its task that are in progress, and the take-ups that wait for the scheduler. */
  final AtomicInteger calls = new AtomicInteger();

  /**
   * Whether this node was not there, or could not reach the server, when a run may have been due.
   */
  volatile boolean mayHaveMissed = true;

  /** Whether the scheduler would not take it. */
  volatile boolean withdrawn;

  volatile NamedLockListener.@Nullable RunEvent last;
  volatile @Nullable Instant nextDue;

  /** {@code id} tells it from any other with the same lock names and timetable, or is empty. */
  public Schedule(Job job, String id, Timetable timetable) {
    this.job = job;
    this.id = id;
    this.timetable = timetable;
  }

  /** The clock of the scheduler that has its task. */
  public void setClock(Clock clock) {
    this.clock = clock;
  }

  public Job job() {
    return job;
  }

  public Timetable timetable() {
    return timetable.in(clock().getZone());
  }

  /** The clock of a job that has these schedules, which may be none. */
  static Clock clockOf(List<Schedule> schedules) {
    return schedules.isEmpty() ? Clock.systemUTC() : schedules.get(0).clock();
  }

  Clock clock() {
    return clock;
  }

  public List<String> lockNames() {
    return lockNames;
  }

  /** What {@code NamedJobs} calls its job. */
  public String address() {
    return job.address(lockNames);
  }

  /** What the tables call its job. */
  public String jobKey(Spelling spelling) {
    return keys(spelling).job();
  }

  List<String> splitNames() {
    return job.options().partitions() > 1 ? lockNames : List.of();
  }

  public NamedLockListener.@Nullable RunEvent last() {
    return last;
  }

  public @Nullable Instant nextDue() {
    return nextDue;
  }

  public boolean isRunning() {
    return partsRunning.get() > 0;
  }

  public boolean isCancelled() {
    ScheduledFuture<?> current = future;
    return withdrawn || (current != null && current.isCancelled());
  }

  /** Equal for schedules that could have one identity, whatever the server does about case. */
  String signature() {
    return job.options().lockOptions().prefixed()
        + identity(lockNames.stream().map(name -> name.toLowerCase(Locale.ROOT)));
  }

  /** Lock names, timetable and id, and nothing about other jobs. A fixed format. */
  private String identity(Stream<String> locks) {
    return locks.sorted().distinct().collect(Collectors.joining("\n"))
        + "\n"
        + timetable.key()
        + (id.isEmpty() ? "" : "\n" + id);
  }

  private String identity(List<String> names, Spelling spelling) {
    boolean prefixed = job.options().lockOptions().prefixed();
    return identity(
        names.isEmpty()
            ? Stream.of(spelling.prefix())
            : names.stream().map(name -> spelling.of(name, prefixed).key()));
  }

  /** Asks the job for its lock names, which can change. */
  void readLockNames() {
    List<String> names = job.lockNames();
    lockNames = names;
    watch(names);
  }

  /** Called whether or not the job is then reached. */
  void runFellDue() {
    long run = runsFired.incrementAndGet();
    readLockNames();
    lastUsedInRun.values().removeIf(used -> run - used > RUNS_WATCHED);
  }

  void watch(List<String> names) {
    lastUsedInRun.put(names, runsFired.get());
  }

  List<List<String>> watchedNames() {
    cache.keySet().retainAll(lastUsedInRun.keySet());
    return List.copyOf(lastUsedInRun.keySet());
  }

  Keys keys(Spelling spelling) {
    Keys known = keys;
    List<String> names = lockNames;
    if (known == null || known.spelling() != spelling || !known.lockNames().equals(names)) {
      known =
          new Keys(
              names,
              spelling,
              JobKeys.job(job, List.of(this), spelling),
              JobKeys.schedule(identity(names, spelling), timetable()));
      keys = known;
    }
    return known;
  }

  JobMarkers markers(List<String> names, Spelling spelling, JobMarkers.Source source) {
    Cached known = cache.get(names);
    if (known == null || known.spelling() != spelling) {
      known =
          new Cached(
              spelling,
              JobMarkers.of(
                  identity(names, spelling),
                  job.options().partitions(),
                  timetable(),
                  clock(),
                  source));
      cache.put(names, known);
    }
    return known.markers();
  }
}
