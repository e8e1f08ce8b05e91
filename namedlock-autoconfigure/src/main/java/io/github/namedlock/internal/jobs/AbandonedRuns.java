package io.github.namedlock.internal.jobs;

import static java.util.stream.Collectors.toSet;

import io.github.namedlock.RunRecord.State;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.tables.RunRow;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Finds runs of this node's jobs whose node has died under a schedule that this node lacks, as when
 * a deploy has changed it. {@link RunWatch} leaves their rows alone, since only a node with that
 * schedule can try them again. So they still say that they are running.
 */
public final class AbandonedRuns {
  private AbandonedRuns() {}

  /** Asks the server only if there is a run under such a schedule, and may then block. */
  public static Set<RunRow.Key> among(List<RunRow> running, JobRegistry registry) {
    HelperSession session = registry.settledSession();
    if (session == null) {
      return Set.of();
    }
    List<RunRow> unwatched = underAnotherSchedule(running, registry);
    if (unwatched.isEmpty()) {
      return Set.of();
    }
    List<LockCommand> peeks =
        unwatched.stream().map(row -> LockCommand.peek(row.runningName())).toList();
    session.call(peeks);
    return IntStream.range(0, peeks.size())
        .filter(i -> peeks.get(i).answer() == 0)
        .mapToObj(unwatched::get)
        // A run that has ended meanwhile has changed its row before it gave up the name.
        .filter(row -> isUnchanged(row, registry))
        .map(RunRow::key)
        .collect(toSet());
  }

  private static List<RunRow> underAnotherSchedule(List<RunRow> rows, JobRegistry registry) {
    List<Schedule.Keys> own =
        registry.schedules().stream().map(each -> each.keys(registry.node.spelling())).toList();
    Set<String> jobs = own.stream().map(Schedule.Keys::job).collect(toSet());
    Set<String> schedules = own.stream().map(Schedule.Keys::schedule).collect(toSet());
    return rows.stream()
        .filter(row -> !row.record().manual())
        .filter(row -> jobs.contains(row.jobKey()) && !schedules.contains(row.scheduleKey()))
        .toList();
  }

  private static boolean isUnchanged(RunRow row, JobRegistry registry) {
    RunRow now = registry.tables.get().find(row.key());
    return now != null && now.state() == State.RUNNING && now.attempt() == row.attempt();
  }
}
