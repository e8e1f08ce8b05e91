package io.github.namedlock.support;

import io.github.namedlock.NamedLockListener;
import java.util.Queue;

/** Adds the outcome of each due run to a log. */
public record OutcomeLog(Queue<String> log) implements NamedLockListener {

  @Override
  public void runEnded(RunEvent event) {
    log.add(event.outcome().name());
  }

  @Override
  public void runSkipped(RunEvent event) {
    runEnded(event);
  }
}
