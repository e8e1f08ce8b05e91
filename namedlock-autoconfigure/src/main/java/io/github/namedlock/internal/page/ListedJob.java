package io.github.namedlock.internal.page;

import io.github.namedlock.internal.jobs.Schedule;
import io.github.namedlock.internal.jobs.Timetable;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One line of the page's list of jobs.
 *
 * @param address the id or lock name by which {@code NamedJobs} knows it
 * @param schedules all that have this address, which is at least one
 */
record ListedJob(String address, List<Schedule> schedules) {

  /** In the order of their addresses. */
  static List<ListedJob> all(List<Schedule> schedules) {
    return schedules.stream()
        .collect(Collectors.groupingBy(Schedule::address, TreeMap::new, Collectors.toList()))
        .entrySet()
        .stream()
        .map(job -> new ListedJob(job.getKey(), job.getValue()))
        .toList();
  }

  /** As in events: {@code bean.method}, or the name of a job in code. */
  List<String> names() {
    return schedules.stream().map(schedule -> schedule.job().name()).distinct().toList();
  }

  int partitions() {
    return schedules.get(0).job().options().partitions();
  }

  boolean isRunningHere() {
    return schedules.stream().anyMatch(Schedule::isRunning);
  }

  boolean hasOnlyFixedDelays() {
    return schedules.stream().noneMatch(schedule -> schedule.timetable().pause().isZero());
  }

  /** It is equal for the parts of one run. */
  RunSpan runOf(PartView part) {
    return runOf(part.due(), part.manual());
  }

  RunSpan runOf(Instant due, boolean manual) {
    return !manual
            && schedules.size() == 1
            && schedules.get(0).timetable() instanceof Timetable.Periodic periodic
        ? RunSpan.inPeriod(due, periodic)
        : RunSpan.at(due);
  }

  /** These parts by run, from the oldest run to the latest, and in each by due time. */
  Map<RunSpan, List<PartView>> runs(List<PartView> parts) {
    return parts.stream()
        .sorted(Comparator.comparing(PartView::due))
        .collect(Collectors.groupingBy(this::runOf, LinkedHashMap::new, Collectors.toList()));
  }

  boolean contains(String text) {
    String wanted = text.strip().toLowerCase(Locale.ROOT);
    return Stream.concat(Stream.of(address), names().stream())
        .anyMatch(name -> name.toLowerCase(Locale.ROOT).contains(wanted));
  }
}
