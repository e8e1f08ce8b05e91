package io.github.namedlock.internal.page;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;

import io.github.namedlock.RunRecord;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.internal.tables.OptionalTables;
import io.github.namedlock.internal.tables.RunRow;
import io.github.namedlock.internal.tables.Tables;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;

/**
 * The runs of all nodes, from the tables, for one request. The constructor and the methods may
 * block, and throw {@code SessionFailure}.
 */
final class StoredRuns implements RunSource {
  private final Tables tables;
  private final Spelling spelling;
  private final Set<String> paused;
  private final Map<String, List<PartView>> running;

  StoredRuns(OptionalTables optional) {
    tables = optional.get();
    spelling = optional.spelling();
    paused = tables.pausedJobs();
    running =
        byJobKey(
            tables.unfinished().stream()
                .filter(row -> row.state() == RunRecord.State.RUNNING)
                .toList());
  }

  private static Map<String, List<PartView>> byJobKey(List<RunRow> rows) {
    return rows.stream()
        .collect(groupingBy(RunRow::jobKey, mapping(row -> PartView.of(row.record()), toList())));
  }

  private String key(ListedJob job) {
    return job.schedules().get(0).jobKey(spelling);
  }

  @Override
  public Map<ListedJob, List<PartView>> latest(List<ListedJob> jobs, int runs) {
    Map<String, Integer> limits =
        jobs.stream()
            .collect(
                toMap(this::key, job -> Math.min(runs * job.partitions(), MOST_PARTS), Math::max));
    Map<String, List<PartView>> parts = byJobKey(tables.latest(limits));
    return jobs.stream()
        .collect(toMap(Function.identity(), job -> parts.getOrDefault(key(job), List.of())));
  }

  @Override
  public List<PartView> parts(ListedJob job, Instant due) {
    return tables.parts(key(job), due).stream().map(PartView::of).toList();
  }

  @Override
  public List<String> runningOn(ListedJob job) {
    return running.getOrDefault(key(job), List.of()).stream()
        .map(PartView::node)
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
