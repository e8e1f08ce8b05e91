package io.github.namedlock.internal.page;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.internal.jobs.AbandonedRuns;
import io.github.namedlock.internal.jobs.JobRegistry;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.internal.tables.RunRow;
import io.github.namedlock.internal.tables.Tables;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The runs of all nodes, from the tables, for one request. A run that left no row, as in an outage
 * or a pause, comes from this node's own memory. The constructor and the methods may block, and
 * throw {@code SessionFailure}.
 */
final class StoredRuns implements RunSource {
  private static final int MOST_EXCEPTIONS = 10;
  private static final String EXCEPTION_LEFT_OUT =
      "Only a run's first " + MOST_EXCEPTIONS + " exceptions are shown. The tables have them all.";

  /** All the rows of a job that were due after a time. */
  private record WholeRuns(List<RunRow> rows, Instant after) {
    static final WholeRuns NONE = new WholeRuns(List.of(), Instant.MIN);
  }

  private final Tables tables;
  private final Spelling spelling;
  private final LocalRuns local;
  private final Set<String> paused;
  private final Map<String, List<RunRow>> running;
  private final Set<RunRow.Key> abandoned;

  StoredRuns(JobRegistry registry, LocalRuns local) {
    this.local = local;
    tables = registry.tables().get();
    spelling = registry.tables().spelling();
    paused = tables.pausedJobs();
    List<RunRow> rows =
        tables.unfinished().stream().filter(row -> row.state() == RunRecord.State.RUNNING).toList();
    running = rows.stream().collect(groupingBy(RunRow::jobKey));
    abandoned = AbandonedRuns.among(rows, registry);
  }

  private String key(ListedJob job) {
    return job.schedules().get(0).jobKey(spelling);
  }

  @Override
  public Map<ListedJob, List<PartView>> latest(List<ListedJob> jobs, int runs) {
    Function<ListedJob, Integer> limit = job -> Math.min(runs * job.partitions(), MOST_PARTS) + 1;
    Map<String, WholeRuns> stored =
        read(jobs.stream().collect(toMap(this::key, limit, Math::max)), runs);
    return jobs.stream()
        .collect(
            toMap(
                Function.identity(),
                job -> withLocalRuns(job, stored.getOrDefault(key(job), WholeRuns.NONE))));
  }

  /**
   * A limit counts rows, so it may cut the oldest run in two, and that one is dropped. A job that
   * loops over tenants has more rows to a run than parts, and is read again with a higher limit.
   */
  private Map<String, WholeRuns> read(Map<String, Integer> limits, int runs) {
    Map<String, List<RunRow>> rowsByJob =
        tables.latest(limits).stream().collect(groupingBy(RunRow::jobKey));
    Map<String, WholeRuns> whole = new HashMap<>();
    Map<String, Integer> higherLimits = new HashMap<>();
    limits.forEach(
        (job, limit) -> {
          List<RunRow> rows = rowsByJob.getOrDefault(job, List.of());
          List<Instant> dues = rows.stream().map(row -> row.record().due()).distinct().toList();
          if (rows.size() < limit) {
            whole.put(job, new WholeRuns(rows, Instant.MIN));
          } else if (dues.size() > (limit > MOST_PARTS ? FEWEST_RUNS : runs)) {
            Instant cut = Collections.min(dues);
            List<RunRow> later =
                rows.stream().filter(row -> row.record().due().isAfter(cut)).toList();
            whole.put(job, new WholeRuns(later, cut));
          } else {
            higherLimits.put(job, 4 * limit);
          }
        });
    if (!higherLimits.isEmpty()) {
      whole.putAll(read(higherLimits, runs));
    }
    return whole;
  }

  private List<PartView> withLocalRuns(ListedJob job, WholeRuns stored) {
    List<PartView> parts = stored.rows().stream().map(this::view).toList();
    List<Instant> dues = parts.stream().map(PartView::due).distinct().toList();
    Stream<PartView> withoutRow =
        local.all(job).stream()
            .filter(own -> own.label() != RunLabel.ELSEWHERE && own.due().isAfter(stored.after()))
            .filter(own -> dues.stream().noneMatch(due -> isSameRun(job, own, due)));
    return Stream.concat(parts.stream(), withoutRow).toList();
  }

  private static boolean isSameRun(ListedJob job, PartView own, Instant due) {
    return own.due().equals(due) || (!own.manual() && job.areInOnePeriod(own.due(), due));
  }

  private PartView view(RunRow row) {
    boolean lost = row.state() == RunRecord.State.RUNNING && abandoned.contains(row.key());
    return PartView.of(row.record(), lost ? RunLabel.LOST : RunLabel.of(row.record()));
  }

  /** Stack traces are long, so only a few are read. */
  @Override
  public List<PartView> parts(ListedJob job, Instant due) {
    List<PartView> parts = new ArrayList<>();
    int exceptions = 0;
    for (RunRow row : tables.parts(key(job), due)) {
      if (mayHaveException(row.record().outcome())) {
        String text = exceptions++ < MOST_EXCEPTIONS ? exceptionOf(row) : EXCEPTION_LEFT_OUT;
        parts.add(view(row).withException(text));
      } else {
        parts.add(view(row));
      }
    }
    return parts.isEmpty() ? local.parts(job, due) : parts;
  }

  private static boolean mayHaveException(@Nullable RunOutcome outcome) {
    return outcome == RunOutcome.FAILED
        || outcome == RunOutcome.LOST
        || outcome == RunOutcome.BUSY
        || outcome == RunOutcome.UNAVAILABLE;
  }

  private @Nullable String exceptionOf(RunRow row) {
    RunRow whole = tables.find(row.key());
    return whole == null ? null : whole.record().exception();
  }

  @Override
  public List<String> runningOn(ListedJob job) {
    return running.getOrDefault(key(job), List.of()).stream()
        .filter(row -> !abandoned.contains(row.key()))
        .map(row -> row.record().node())
        .filter(Objects::nonNull)
        .distinct()
        .sorted()
        .toList();
  }

  @Override
  public boolean isPaused(ListedJob job) {
    return paused.contains(key(job));
  }
}
