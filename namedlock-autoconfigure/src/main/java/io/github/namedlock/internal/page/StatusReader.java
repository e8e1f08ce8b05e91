package io.github.namedlock.internal.page;

import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.jobs.JobRegistry;
import io.github.namedlock.internal.observe.LockHealth;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.tx.Locker;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Gathers what the page shows. While the tables cannot be read, it shows this node's own runs. */
final class StatusReader {
  private static final int LOCKS_SHOWN = 100;

  /** {@code tablesProblem} is why the value is about this node alone, although it has tables. */
  private record Read<T>(T value, @Nullable String tablesProblem) {}

  private final Locker locker;
  private final LockEngine engine;
  private final JobRegistry jobs;
  private final LocalRuns localRuns;

  StatusReader(Locker locker, JobRegistry jobs) {
    this.locker = locker;
    this.jobs = jobs;
    engine = locker.engine();
    localRuns = new LocalRuns(jobs);
    engine.events().addInline(localRuns);
  }

  Status status(String text, JobList.Show show, int page, Status.@Nullable Controls controls) {
    List<ListedJob> all = ListedJob.all(jobs.schedules());
    Read<JobList> list = readRuns(source -> JobList.of(all, source, text, show, page));
    List<LockEngine.LockState> locks = engine.snapshot();
    return new Status(
        jobs.nodeName(),
        Instant.now(),
        LockHealth.of(engine.client()),
        jobs.tables().areOn(),
        list.tablesProblem(),
        list.value(),
        locks.stream()
            .map(Status.Lock::of)
            .sorted(Comparator.comparing(Status.Lock::oldestMillis).reversed())
            .limit(LOCKS_SHOWN)
            .sorted(Comparator.comparing(Status.Lock::name))
            .toList(),
        locks.size(),
        locker.leaders().snapshot(),
        controls);
  }

  /** It has no parts if this node has no such job. */
  OpenedRun open(String address, Instant due, boolean manual) {
    return OpenedRun.of(
        ListedJob.all(jobs.schedules()).stream()
            .filter(job -> job.address().equals(address))
            .map(job -> readRuns(source -> source.parts(job, job.runOf(due, manual))))
            .flatMap(parts -> parts.value().stream())
            .toList());
  }

  private <T> Read<T> readRuns(Function<RunSource, T> reading) {
    if (!jobs.tables().areOn()) {
      return new Read<>(reading.apply(localRuns), null);
    }
    // During an outage the tables would keep each refresh waiting, just when the page is needed.
    SessionFailure failure = engine.client().failure();
    if (failure == null) {
      try {
        return new Read<>(reading.apply(new StoredRuns(jobs, localRuns)), null);
      } catch (SessionFailure unread) {
        failure = unread;
      }
    }
    return new Read<>(reading.apply(localRuns), failure.reason());
  }
}
