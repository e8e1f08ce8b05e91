package io.github.namedlock.internal.page;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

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
import java.util.Comparator;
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
      "Only "
          + MOST_EXCEPTIONS
          + " parts of a run show their exception. The tables have any others.";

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
    return read(jobs.stream().collect(toMap(Function.identity(), limit)), runs);
  }

  /**
   * A limit counts rows, so it may cut the oldest run in two, and that one is dropped. A job that
   * loops over tenants has more rows to a run than parts, and is read again with a higher limit.
   */
  private Map<ListedJob, List<PartView>> read(Map<ListedJob, Integer> limits, int wantedRuns) {
    Map<String, Integer> limitsByKey = new HashMap<>();
    limits.forEach((job, limit) -> limitsByKey.merge(key(job), limit, Math::max));
    Map<String, List<PartView>> storedByKey =
        tables.latest(limitsByKey).stream()
            .collect(groupingBy(RunRow::jobKey, mapping(this::view, toList())));
    Map<ListedJob, List<PartView>> found = new HashMap<>();
    Map<ListedJob, Integer> higherLimits = new HashMap<>();
    limits.forEach(
        (job, limit) -> {
          List<PartView> stored = storedByKey.getOrDefault(key(job), List.of());
          boolean isCut = stored.size() >= limit;
          Instant cut =
              isCut ? Collections.min(stored.stream().map(PartView::due).toList()) : Instant.MIN;
          List<PartView> whole = inRunsAfter(cut, job, stored);
          if (isCut && job.runs(whole).size() < (limit > MOST_PARTS ? FEWEST_RUNS : wantedRuns)) {
            higherLimits.put(job, 4 * limit);
          } else {
            found.put(job, merge(job, whole, inRunsAfter(cut, job, local.all(job))));
          }
        });
    if (!higherLimits.isEmpty()) {
      found.putAll(read(higherLimits, wantedRuns));
    }
    return found;
  }

  private static List<PartView> inRunsAfter(Instant time, ListedJob job, List<PartView> parts) {
    return parts.stream().filter(part -> job.runOf(part).from().isAfter(time)).toList();
  }

  /** The stored parts, and those of this node's own of which they say nothing. */
  private static List<PartView> merge(ListedJob job, List<PartView> stored, List<PartView> own) {
    Map<RunSpan, Set<RunLabel>> labels =
        stored.stream().collect(groupingBy(job::runOf, mapping(PartView::label, toSet())));
    Stream<PartView> withoutRow =
        own.stream().filter(part -> addsTo(labels.getOrDefault(job.runOf(part), Set.of()), part));
    return Stream.concat(stored.stream(), withoutRow).toList();
  }

  /**
   * Once a run has rows, they know better than one node: another may have done what this one could
   * not. But none does that for a run by hand, or for a call that failed before it had a lock name.
   */
  private static boolean addsTo(Set<RunLabel> stored, PartView own) {
    if (stored.isEmpty()) {
      return own.label() != RunLabel.ELSEWHERE;
    }
    boolean hadNoName = own.label() == RunLabel.FAILED && own.millis() == null;
    return (own.manual() || hadNoName) && own.label().isTrouble() && !stored.contains(own.label());
  }

  private PartView view(RunRow row) {
    boolean lost = row.state() == RunRecord.State.RUNNING && abandoned.contains(row.key());
    return PartView.of(row.record(), lost ? RunLabel.LOST : RunLabel.of(row.record()));
  }

  /** Stack traces are long, so only a few are read, and first those of the parts that threw. */
  @Override
  public List<PartView> parts(ListedJob job, RunSpan run) {
    List<RunRow> rows =
        tables.dueBetween(key(job), run.from(), run.until()).stream()
            .filter(row -> job.runOf(view(row)).equals(run))
            .sorted(Comparator.comparing(row -> row.record().outcome() != RunOutcome.FAILED))
            .toList();
    List<PartView> parts = new ArrayList<>();
    int exceptions = 0;
    for (RunRow row : rows) {
      if (mayHaveException(row.record().outcome())) {
        String text = exceptions++ < MOST_EXCEPTIONS ? exceptionOf(row) : EXCEPTION_LEFT_OUT;
        parts.add(view(row).withException(text));
      } else {
        parts.add(view(row));
      }
    }
    return merge(job, parts, local.parts(job, run));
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
