package io.github.namedlock.internal.tables;

import io.github.namedlock.RunRecord;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The tables of {@code namedlock.mode=in-process}. One monitor guards everything. */
public final class MemoryTables implements Tables {

  /** Shared by all application contexts in the JVM, and outlasting them, as real tables would. */
  public static final MemoryTables JVM = new MemoryTables();

  private record Stored(RunRow row, long writtenAt) {
    RunRow read() {
      return row.withDelay(row.delay().minusNanos(System.nanoTime() - writtenAt));
    }
  }

  private final NavigableMap<RunRow.Key, Stored> runs =
      new TreeMap<>(
          Comparator.comparing(RunRow.Key::runKey)
              .thenComparingLong(RunRow.Key::number)
              .thenComparingInt(RunRow.Key::part));
  private final Map<String, Instant> pausedUntil = new HashMap<>();
  private final Map<String, Instant> registeredAt = new HashMap<>();
  private long lastToken;

  @Override
  public void check() {}

  @Override
  public synchronized long nextToken() {
    return ++lastToken;
  }

  @Override
  public synchronized InsertCheck checkBeforeInsert(RunRow row) {
    if (isPaused(row.jobKey())) {
      return InsertCheck.PAUSED;
    }
    return find(row.key()) == null ? InsertCheck.MISSING : InsertCheck.THERE;
  }

  @Override
  public synchronized boolean insert(List<RunRow> rows) {
    int before = runs.size();
    rows.forEach(row -> runs.putIfAbsent(row.key(), new Stored(row, System.nanoTime())));
    return runs.size() > before;
  }

  @Override
  public synchronized @Nullable RunRow find(RunRow.Key key) {
    Stored stored = runs.get(key);
    return stored == null ? null : stored.read();
  }

  private boolean isUnchanged(RunRow old) {
    RunRow now = find(old.key());
    return now != null && now.state() == old.state() && now.attempt() == old.attempt();
  }

  @Override
  public synchronized boolean replace(RunRow old, RunRow next) {
    return isUnchanged(old) && runs.put(old.key(), new Stored(next, System.nanoTime())) != null;
  }

  @Override
  public synchronized boolean replaceUnlessPaused(RunRow old, RunRow next) {
    return !isPaused(old.jobKey()) && replace(old, next);
  }

  @Override
  public synchronized boolean replaceSameAttempt(RunRow next) {
    RunRow now = find(next.key());
    return now != null && now.attempt() == next.attempt() && replace(now, next);
  }

  @Override
  public boolean replaceSameAttempt(RunRow next, Connection transaction, boolean unlessDone) {
    throw new IllegalStateException("No transaction is on the server of in-process locks");
  }

  @Override
  public synchronized void replaceUnstarted(List<RunRow> next) {
    next.stream().filter(this::isUnstarted).forEach(this::replaceSameAttempt);
  }

  @Override
  public synchronized void deleteUnstarted(List<RunRow> parts) {
    parts.stream().filter(this::isUnstarted).forEach(row -> runs.remove(row.key()));
  }

  private boolean isUnstarted(RunRow row) {
    RunRow now = find(row.key());
    return now != null && now.state() == RunRecord.State.WAITING && now.attempt() == 0;
  }

  @Override
  public synchronized List<RunRow> unfinished() {
    return runs.values().stream()
        .filter(stored -> stored.row().isUnfinished())
        .map(Stored::read)
        .toList();
  }

  private Collection<Stored> laterRuns(RunRow.Key key) {
    return runs.subMap(
            new RunRow.Key(key.runKey(), key.number() + 1, 0),
            new RunRow.Key(key.runKey(), Long.MAX_VALUE, 0))
        .values();
  }

  @Override
  public synchronized List<RunRow> superseded(List<RunRow> rows) {
    return rows.stream()
        .filter(
            row ->
                laterRuns(row.key()).stream()
                    .anyMatch(later -> supersedes(later.row().record(), row.record())))
        .toList();
  }

  private static boolean supersedes(RunRecord later, RunRecord earlier) {
    return (later.attempt() > 0 || later.state() == RunRecord.State.DONE)
        && (later.partition() == earlier.partition() || later.partitions() != earlier.partitions());
  }

  @Override
  public synchronized List<RunRecord> history(String jobKey, int limit) {
    return latest(Map.of(jobKey, limit)).stream().map(RunRow::record).toList();
  }

  @Override
  public synchronized List<RunRow> latest(Map<String, Integer> limits) {
    Map<String, Integer> left = new HashMap<>(limits);
    return runs.descendingMap().values().stream()
        .map(Stored::row)
        .filter(row -> limits.containsKey(row.jobKey()))
        .sorted(Comparator.comparing((RunRow row) -> row.record().due()).reversed())
        .filter(row -> left.merge(row.jobKey(), -1, Integer::sum) >= 0)
        .toList();
  }

  @Override
  public synchronized List<RunRow> dueBetween(String jobKey, Instant from, Instant until) {
    return runs.values().stream()
        .map(Stored::row)
        .filter(row -> row.jobKey().equals(jobKey))
        .filter(row -> !row.record().due().isBefore(from) && row.record().due().isBefore(until))
        .toList();
  }

  @Override
  public synchronized void deleteOlderThan(Duration age, BooleanSupplier goOn) {
    Instant limit = Instant.now().minus(age);
    runs.values()
        .removeIf(
            stored ->
                !stored.row().isUnfinished()
                    && stored.row().record().due().isBefore(limit)
                    && laterRuns(stored.row().key()).iterator().hasNext());
  }

  @Override
  public synchronized void pause(String jobKey, String job) {
    pausedUntil.put(jobKey, STILL_PAUSED);
  }

  @Override
  public synchronized Set<String> pausedJobs() {
    return pausedUntil.keySet().stream().filter(this::isPaused).collect(Collectors.toSet());
  }

  @Override
  public synchronized void resume(String jobKey, Instant now) {
    pausedUntil.replace(jobKey, STILL_PAUSED, now);
  }

  @Override
  public synchronized Instant pausedUntil(String jobKey) {
    return pausedUntil.getOrDefault(jobKey, Instant.MIN);
  }

  @Override
  public synchronized void register(List<Registration> schedules) {
    schedules.forEach(schedule -> registeredAt.putIfAbsent(schedule.scheduleKey(), schedule.at()));
  }

  @Override
  public synchronized Instant registeredAt(String scheduleKey) {
    return registeredAt.getOrDefault(scheduleKey, Instant.MAX);
  }

  @Override
  public void disconnect() {}
}
