package io.github.namedlock.internal.jobs;

import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.SchedulingAwareRunnable;

/** Work that a scheduler is given in place of a task, and routes and shows like that task. */
record TaskStandIn(Runnable task, Runnable work) implements SchedulingAwareRunnable {
  @Override
  public void run() {
    work.run();
  }

  @Override
  public @Nullable String getQualifier() {
    return task instanceof SchedulingAwareRunnable aware ? aware.getQualifier() : null;
  }

  @Override
  public String toString() {
    return task.toString();
  }
}
