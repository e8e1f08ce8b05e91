package io.github.namedlock.internal.page;

import io.github.namedlock.NamedLockListener.RunEvent;
import io.github.namedlock.RunRecord;
import io.github.namedlock.internal.tables.RunRow;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One part of a run as the page shows it. A run that is not split has one.
 *
 * @param part from 0, or -1 for all parts of a run that was skipped
 * @param attempt 0 if none has started, or if only this node's own outcome is known
 * @param millis how long it took, once it has ended
 */
record PartView(
    Instant due,
    int part,
    boolean manual,
    RunLabel label,
    int attempt,
    @Nullable String node,
    @Nullable String lostOn,
    @Nullable Long millis,
    @Nullable String exception) {

  static PartView of(RunRecord part) {
    Instant started = part.started();
    Instant ended = part.ended();
    return new PartView(
        part.due(),
        part.partition(),
        part.manual(),
        RunLabel.of(part),
        part.attempt(),
        part.node(),
        part.lostOn(),
        started == null || ended == null ? null : Duration.between(started, ended).toMillis(),
        part.exception());
  }

  static PartView of(RunEvent event, @Nullable String exception) {
    return new PartView(
        RunRow.inMicroseconds(event.due()),
        event.part(),
        event.manual(),
        RunLabel.of(event.outcome()),
        0,
        event.node(),
        null,
        event.duration().isZero() ? null : event.duration().toMillis(),
        exception);
  }
}
