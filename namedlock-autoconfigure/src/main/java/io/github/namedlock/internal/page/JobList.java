package io.github.namedlock.internal.page;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.jobs.Schedule;
import io.github.namedlock.internal.jobs.Timetable;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One page of the jobs that pass the reader's filters. Only their timelines are read, so a refresh
 * costs the server the same with ten thousand jobs as with a page full.
 *
 * @param total how many jobs this node has
 * @param matching how many of them pass the filters
 * @param page from 1 to {@code pages}
 */
record JobList(int total, int matching, int page, int pages, List<Row> rows) {
  static final int TIMELINE_RUNS = 20;
  private static final int PAGE_SIZE = 25;

  /** Which jobs to show. */
  enum Show {
    ALL,
    RUNNING,
    PAUSED,
    /** Those whose latest run went wrong or did not happen, leaving aside a pause. */
    TROUBLE
  }

  /** A job, with its runs from the oldest to the latest. */
  record Row(
      String address,
      List<String> names,
      List<String> schedules,
      int partitions,
      @Nullable Instant next,
      boolean paused,
      List<String> runningOn,
      boolean runningHere,
      List<Run> runs) {}

  record Run(Instant due, boolean manual, RunLabel label) {
    static Run of(List<PartView> parts) {
      PartView first = parts.get(0);
      return new Run(
          first.due(),
          first.manual(),
          Collections.min(parts.stream().map(PartView::label).toList()));
    }
  }

  static JobList of(List<ListedJob> all, RunSource source, String text, Show show, int wantedPage) {
    List<ListedJob> matching =
        filter(all.stream().filter(job -> job.contains(text)).toList(), source, show);
    int pages = Math.max(1, (matching.size() + PAGE_SIZE - 1) / PAGE_SIZE);
    int page = Math.max(1, Math.min(wantedPage, pages));
    List<ListedJob> shown =
        matching.subList((page - 1) * PAGE_SIZE, Math.min(page * PAGE_SIZE, matching.size()));
    Map<ListedJob, List<PartView>> parts = source.latest(shown, TIMELINE_RUNS);
    List<Row> rows =
        shown.stream().map(job -> row(job, source, requireNonNull(parts.get(job)))).toList();
    return new JobList(all.size(), matching.size(), page, pages, rows);
  }

  private static List<ListedJob> filter(List<ListedJob> jobs, RunSource source, Show show) {
    return switch (show) {
      case ALL -> jobs;
      case RUNNING -> jobs.stream().filter(job -> !source.runningOn(job).isEmpty()).toList();
      case PAUSED -> jobs.stream().filter(source::isPaused).toList();
      case TROUBLE -> {
        Map<ListedJob, List<PartView>> parts = source.latest(jobs, RunSource.FEWEST_RUNS);
        yield jobs.stream().filter(job -> hasTrouble(job, requireNonNull(parts.get(job)))).toList();
      }
    };
  }

  private static boolean hasTrouble(ListedJob job, List<PartView> parts) {
    return timeline(job, parts).stream()
        .map(Run::label)
        .filter(RunLabel::tellsHowJobIsDoing)
        .reduce((earlier, later) -> later)
        .filter(RunLabel::isTrouble)
        .isPresent();
  }

  private static Row row(ListedJob job, RunSource source, List<PartView> parts) {
    return new Row(
        job.address(),
        job.names(),
        job.schedules().stream().map(each -> describe(each.timetable())).distinct().toList(),
        job.partitions(),
        job.schedules().stream()
            .map(Schedule::nextDue)
            .filter(Objects::nonNull)
            .min(Comparator.naturalOrder())
            .orElse(null),
        source.isPaused(job),
        source.runningOn(job),
        job.isRunningHere(),
        timeline(job, parts));
  }

  /** Such as {@code fixedRate 1h30m}. */
  private static String describe(Timetable timetable) {
    return timetable instanceof Timetable.Periodic periodic
        ? (periodic.fixedDelay() ? "fixedDelay " : "fixedRate ")
            + periodic.period().toString().replace("PT", "").toLowerCase(Locale.ROOT)
        : timetable.key();
  }

  private static List<Run> timeline(ListedJob job, List<PartView> parts) {
    Collection<List<PartView>> runs = job.runs(parts).values();
    return runs.stream().skip(Math.max(0, runs.size() - TIMELINE_RUNS)).map(Run::of).toList();
  }
}
