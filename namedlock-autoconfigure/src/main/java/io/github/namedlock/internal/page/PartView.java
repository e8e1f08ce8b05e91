package io.github.namedlock.internal.page;

import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.internal.tables.RunRow;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One part of a run as the page shows it. A run that is not split has one, or one for each tenant.
 *
 * @param name the lock name or id under which it ran, if the tables have it
 * @param part from 0, or -1 for all parts of a run that was skipped
 * @param attempt 0 if none has started, or if only this node's own outcome is known
 * @param millis how long it took, once it has ended
 */
record PartView(
    Instant due,
    @Nullable String name,
    int part,
    boolean manual,
    RunLabel label,
    int attempt,
    @Nullable String node,
    @Nullable String lostOn,
    @Nullable Long millis,
    @Nullable String exception) {

  static PartView of(RunRecord part, RunLabel label) {
    Instant started = part.started();
    Instant ended = part.ended();
    return new PartView(
        part.due(),
        part.job(),
        part.partition(),
        part.manual(),
        label,
        part.attempt(),
        part.node(),
        part.lostOn(),
        started == null || ended == null ? null : Duration.between(started, ended).toMillis(),
        null);
  }

  static PartView of(RunEvent event) {
    return new PartView(
        RunRow.inMicroseconds(event.due()),
        null,
        event.part(),
        event.manual(),
        RunLabel.of(event.outcome()),
        0,
        event.outcome() == RunOutcome.ELSEWHERE ? null : event.node(),
        null,
        event.duration().isZero() ? null : event.duration().toMillis(),
        null);
  }

  PartView withException(@Nullable String text) {
    return new PartView(due, name, part, manual, label, attempt, node, lostOn, millis, text);
  }

  PartView leftToAnotherNode() {
    return new PartView(due, name, part, manual, RunLabel.ELSEWHERE, 0, null, null, null, null);
  }
}
