package io.github.namedlock.internal.page;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;

/**
 * What the page says of a run, or of one part. A split run gets whichever of its parts' labels is
 * declared first.
 */
enum RunLabel {
  RUNNING,
  LOST,
  FAILED,
  /** An attempt has gone wrong, and another is to come. */
  RETRYING,
  BUSY,
  UNAVAILABLE,
  STILL_RUNNING,
  /** It waited until it was superseded or given up. */
  NEVER_STARTED,
  WAITING,
  /** It ran, after an attempt that had died or lost its lock. */
  TAKEN_OVER,
  RAN,
  PAUSED,
  ELSEWHERE;

  static RunLabel of(RunOutcome outcome) {
    return valueOf(outcome.name());
  }

  static RunLabel of(RunRecord part) {
    RunOutcome outcome = part.outcome();
    return switch (part.state()) {
      case RUNNING -> RUNNING;
      case WAITING -> outcome == null ? WAITING : RETRYING;
      case DONE, GIVEN_UP, SUPERSEDED -> {
        if (outcome == null) {
          yield NEVER_STARTED;
        }
        yield outcome == RunOutcome.RAN && part.lostOn() != null ? TAKEN_OVER : of(outcome);
      }
    };
  }

  boolean tellsHowJobIsDoing() {
    return this != RUNNING && this != WAITING && this != PAUSED;
  }

  boolean isTrouble() {
    return compareTo(LOST) >= 0 && compareTo(NEVER_STARTED) <= 0;
  }
}
