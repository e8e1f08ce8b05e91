package io.github.namedlock.internal.jobs;

import java.time.Clock;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The markers of one job, schedule and set of lock names. Their identities are a fixed format.
 *
 * @param identity that of the whole run
 * @param run says that a run was taken
 * @param split says that it was split into this job's number of parts
 * @param parts each says that one part was taken
 */
record JobMarkers(
    String identity, RunMarkers run, @Nullable RunMarkers split, List<RunMarkers> parts) {

  /** Finds or makes the markers of an identity. */
  interface Source {
    RunMarkers get(String identity, Timetable timetable, Clock clock);
  }

  static JobMarkers of(
      String identity, int partitions, Timetable timetable, Clock clock, Source source) {
    RunMarkers run = source.get(identity, timetable, clock);
    if (partitions == 1) {
      return new JobMarkers(identity, run, null, List.of(run));
    }
    // The pause follows the whole run.
    Timetable unpaused = timetable.withoutPause();
    return new JobMarkers(
        identity,
        run,
        source.get(identity + "\nparts " + partitions, unpaused, clock),
        IntStream.range(0, partitions)
            .mapToObj(
                part -> source.get(identity + "\npart " + part + "/" + partitions, unpaused, clock))
            .toList());
  }

  /** Those that say when the job is running. */
  List<RunMarkers> withRunningFlag() {
    return all().stream().filter(markers -> markers != split).toList();
  }

  List<RunMarkers> all() {
    return split == null ? parts : Stream.concat(Stream.of(run, split), parts.stream()).toList();
  }
}
