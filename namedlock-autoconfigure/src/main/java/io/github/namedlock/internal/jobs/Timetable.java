package io.github.namedlock.internal.jobs;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.LongStream;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.SimpleTriggerContext;

/**
 * A job's runs, numbered the same way on every node. A run's period lasts until the next is due.
 */
public sealed interface Timetable {
  /** Follows the last run of a cron expression that has one. */
  long NEVER = Instant.MAX.getEpochSecond() / 2;

  /** The schedule as part of the job's identity. A fixed format. */
  String key();

  /** The run whose period a time falls in. */
  long runAt(Instant time);

  long next(long run);

  Instant start(long run);

  /** How long a marker outlives its period. Clocks must agree within half of this. */
  default Duration memory() {
    return Duration.ofMinutes(1);
  }

  /** How long after a run other nodes must stay away. */
  default Duration pause() {
    return Duration.ZERO;
  }

  default Timetable withoutPause() {
    return this;
  }

  /** Equal for two that were written the same way, whichever scheduler each is on. */
  default Object fingerprint() {
    return key();
  }

  /** Runs that tell it from the same schedule in another time zone. A fixed format. */
  default List<Long> sampleRuns() {
    return List.of();
  }

  /** The same schedule on a scheduler in another time zone. */
  default Timetable in(ZoneId zone) {
    return this;
  }

  /** When the run after one that was due at this time is due on the same node. */
  Instant nextDue(Instant due);

  /** {@code fixedRate} or {@code fixedDelay}: periods are counted from the epoch. */
  record Periodic(Duration period, boolean fixedDelay) implements Timetable {
    @Override
    public String key() {
      return (fixedDelay ? "fixedDelay " : "fixedRate ") + period;
    }

    @Override
    public long runAt(Instant time) {
      return Duration.between(Instant.EPOCH, time).dividedBy(period);
    }

    @Override
    public long next(long run) {
      return run + 1;
    }

    @Override
    public Instant start(long run) {
      return Instant.EPOCH.plus(
          period.multipliedBy(Math.min(run, NEVER / Math.max(1, period.toSeconds()))));
    }

    @Override
    public Duration memory() {
      return period.toSeconds() < 1 ? period.multipliedBy(60) : Timetable.super.memory();
    }

    @Override
    public Duration pause() {
      return fixedDelay ? period : Duration.ZERO;
    }

    @Override
    public Timetable withoutPause() {
      return new Periodic(period, false);
    }

    @Override
    public Instant nextDue(Instant due) {
      return due.plus(period);
    }
  }

  /** A run's number is its due time in epoch seconds. {@code zone} is the scheduler's. */
  record Cron(CronTrigger trigger, ZoneId zone) implements Timetable {
    private static final long LOOK_BACK = Duration.ofDays(30 * 366).toSeconds();

    @Override
    public Timetable in(ZoneId zone) {
      return new Cron(trigger, zone);
    }

    @Override
    public String key() {
      return "cron " + trigger.getExpression().strip().replaceAll("\\s+", " ");
    }

    @Override
    public Object fingerprint() {
      return List.of(key(), in(ZoneOffset.UTC).sampleRuns());
    }

    /**
     * A trigger shows its zone only in its due times, so this has one from each quarter of a year.
     * Any year would do.
     */
    @Override
    public List<Long> sampleRuns() {
      long quarter = Duration.ofDays(91).toSeconds();
      long start = Instant.parse("2027-01-15T00:00:00Z").getEpochSecond();
      return LongStream.range(0, 4).mapToObj(i -> next(start + i * quarter)).toList();
    }

    /** Cron can only be asked for the next time, so this bisects for the latest one. */
    @Override
    public long runAt(Instant time) {
      long now = time.getEpochSecond();
      long reach = 1;
      while (reach < LOOK_BACK && next(now - reach) > now) {
        reach *= 2;
      }
      long low = now - reach;
      for (long high = now; high - low > 1; ) {
        long middle = low + (high - low) / 2;
        if (next(middle) > now) {
          high = middle;
        } else {
          low = middle;
        }
      }
      return next(low);
    }

    @Override
    public long next(long run) {
      Instant next =
          run == NEVER
              ? null
              : trigger.nextExecution(new SimpleTriggerContext(Clock.fixed(start(run), zone)));
      return next == null ? NEVER : next.getEpochSecond();
    }

    @Override
    public Instant start(long run) {
      return Instant.ofEpochSecond(run);
    }

    @Override
    public Instant nextDue(Instant due) {
      return start(next(due.getEpochSecond()));
    }
  }
}
