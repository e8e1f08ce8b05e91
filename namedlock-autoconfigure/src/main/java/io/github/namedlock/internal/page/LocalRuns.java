package io.github.namedlock.internal.page;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.jobs.JobRegistry;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;

/**
 * Remembers what this node did with each job's latest runs. The threads that decide a run write,
 * requests read, and the monitor guards the fields.
 */
final class LocalRuns implements RunSource, NamedLockListener {
  private static final int LONGEST_MESSAGE = 300;

  private final JobRegistry registry;

  /** By the job's name, and then by due time. */
  private final Map<String, NavigableMap<Instant, List<PartView>>> jobs = new HashMap<>();

  private int sizeAfterPurge;

  LocalRuns(JobRegistry registry) {
    this.registry = registry;
  }

  @Override
  public void runSkipped(RunEvent event) {
    runEnded(event);
  }

  @Override
  public void runEnded(RunEvent event) {
    add(event.job(), PartView.of(event).withException(describe(event.exception())));
  }

  /** Stack traces would take too much memory where thousands of jobs fail. They are in the log. */
  private static @Nullable String describe(@Nullable Throwable exception) {
    if (exception == null) {
      return null;
    }
    Throwable root = NestedExceptionUtils.getRootCause(exception);
    return cut(exception) + (root == null ? "" : "\nCaused by: " + cut(root));
  }

  private static String cut(Throwable exception) {
    String text = exception.toString();
    return text.length() <= LONGEST_MESSAGE ? text : text.substring(0, LONGEST_MESSAGE) + "...";
  }

  private synchronized void add(String job, PartView part) {
    NavigableMap<Instant, List<PartView>> runs = jobs.computeIfAbsent(job, key -> new TreeMap<>());
    // One mark tells of a pause. More would push the failures that led to it off the timeline.
    if (fellInPause(part)) {
      runs.values().removeIf(run -> run.stream().allMatch(LocalRuns::fellInPause));
    }
    runs.computeIfAbsent(part.due(), key -> new ArrayList<>(1)).add(part);
    while (runs.size() > JobList.TIMELINE_RUNS
        || (runs.size() > FEWEST_RUNS
            && runs.values().stream().mapToInt(List::size).sum() > MOST_PARTS)) {
      runs.pollFirstEntry();
    }
    // Cancelled jobs go once the map has doubled, so that the work stays in line with their number.
    if (jobs.size() > 2 * sizeAfterPurge) {
      jobs.keySet()
          .retainAll(registry.schedules().stream().map(each -> each.job().name()).collect(toSet()));
      sizeAfterPurge = jobs.size();
    }
  }

  private static boolean fellInPause(PartView part) {
    return part.label() == RunLabel.PAUSED;
  }

  synchronized List<PartView> all(ListedJob job) {
    return job.names().stream()
        .flatMap(name -> jobs.getOrDefault(name, new TreeMap<>()).values().stream())
        .flatMap(List::stream)
        .map(part -> isOnlyTooEarly(job, part) ? part.leftToAnotherNode() : part)
        .toList();
  }

  /** With a fixed delay nothing is due while a run goes on, though each node's scheduler fires. */
  private static boolean isOnlyTooEarly(ListedJob job, PartView part) {
    return part.label() == RunLabel.STILL_RUNNING && !part.manual() && job.hasOnlyFixedDelays();
  }

  @Override
  public Map<ListedJob, List<PartView>> latest(List<ListedJob> listed, int runs) {
    return listed.stream().collect(toMap(Function.identity(), this::all));
  }

  @Override
  public List<PartView> parts(ListedJob job, RunSpan run) {
    return job.runs(all(job)).getOrDefault(run, List.of());
  }

  @Override
  public List<String> runningOn(ListedJob job) {
    return job.isRunningHere() ? List.of(registry.nodeName()) : List.of();
  }

  /** Only the tables know of a pause. */
  @Override
  public boolean isPaused(ListedJob job) {
    return false;
  }
}
