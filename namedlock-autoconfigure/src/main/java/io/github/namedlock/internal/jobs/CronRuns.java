package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.TriggerContext;

/**
 * Remembers each due time of a cron job until its run fires. A scheduler that starts a thread for
 * each run asks for the next time before that, so there can be two. The monitor guards the queue.
 */
final class CronRuns implements Trigger {

  private final TaggingTask job;
  private final Trigger cron;
  private final Instant settled;
  private final Deque<Instant> due = new ArrayDeque<>();
  private @Nullable Instant latest;
  private boolean passedOver;

  CronRuns(TaggingTask job, Trigger cron) {
    this.job = job;
    this.cron = cron;
    settled = job.notBeforeSettled(Instant.MIN);
  }

  @Override
  public synchronized @Nullable Instant nextExecution(TriggerContext context) {
    // Putting the first runs off until the markers are known must not cost any of them.
    boolean putOff = latest != null && latest.isBefore(settled);
    Instant next =
        putOff
            ? job.schedule.timetable().nextDue(requireNonNull(latest))
            : cron.nextExecution(context);
    latest = next;
    job.schedule.nextDue = next;
    if (next == null) {
      return null;
    }
    due.add(next);
    return next.isBefore(settled) ? settled : next;
  }

  void fire() {
    Instant run = take();
    if (run != null) {
      job.fire(job.due(run));
    }
  }

  /** The latest run that is due. If one that it passes over fires after all, that gets none. */
  private synchronized @Nullable Instant take() {
    Instant now = job.schedule.clock().instant();
    boolean straggler = passedOver && !due.isEmpty() && due.element().isAfter(now.plusMillis(250));
    Instant run = straggler ? null : due.poll();
    passedOver = false;
    while (!due.isEmpty() && !due.element().isAfter(now)) {
      run = due.remove();
      passedOver = true;
    }
    return run;
  }
}
