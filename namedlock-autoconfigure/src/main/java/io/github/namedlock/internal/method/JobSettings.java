package io.github.namedlock.internal.method;

import io.github.namedlock.JobOptions;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedJob;
import io.github.namedlock.internal.jobs.Timetable;
import java.lang.reflect.Method;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.format.annotation.DurationFormat;
import org.springframework.format.datetime.standard.DurationFormatterUtils;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.Schedules;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.util.StringUtils;
import org.springframework.util.StringValueResolver;

/** What a locked method's {@code @Scheduled} and {@link NamedJob} annotations say. */
final class JobSettings {

  private JobSettings() {}

  static JobOptions options(Attributes attributes, LockOptions lock) {
    NamedJob job = AnnotatedElementUtils.findMergedAnnotation(attributes.method(), NamedJob.class);
    JobOptions options = JobOptions.defaults().withLockOptions(lock);
    if (job == null) {
      return options;
    }
    return attributes.checked(
        "that attribute",
        () ->
            options
                .withId(attributes.text(job.id()))
                .withPartitions(attributes.count("partitions", job.partitions(), "from 1 to 256"))
                .withCatchUp(attributes.span("catchUp", job.catchUp()))
                .withAttempts(attributes.count("attempts", job.attempts(), "of at least 1"))
                .withBackoff(
                    Objects.requireNonNullElse(
                        attributes.duration("backoff", job.backoff()), options.backoff())));
  }

  /** For a method that is no job. */
  static void refuseAnnotation(Method method) {
    if (AnnotatedElementUtils.hasAnnotation(method, NamedJob.class)) {
      throw new InvalidLockException(
          "@NamedJob on "
              + InvalidLockException.describe(method)
              + " would do nothing, as the method is no job.",
          "Give it both @Scheduled and @MysqlNamedLock, without oncePerRun = false. Or remove"
              + " @NamedJob.");
    }
  }

  /**
   * The method's repeating schedules, read as Spring reads them. One that is switched off is left
   * out.
   */
  static List<Timetable> timetables(Method method, StringValueResolver resolver) {
    List<Timetable> timetables = new ArrayList<>();
    UnaryOperator<String> resolve =
        text -> text.isBlank() ? "" : Objects.toString(resolver.resolveStringValue(text), "");
    for (Scheduled schedule :
        AnnotatedElementUtils.getMergedRepeatableAnnotations(
            method, Scheduled.class, Schedules.class)) {
      String cron = resolve.apply(schedule.cron());
      if (!cron.isEmpty() && !cron.equals(Scheduled.CRON_DISABLED)) {
        String zone = resolve.apply(schedule.zone());
        CronTrigger trigger =
            zone.isBlank()
                ? new CronTrigger(cron)
                : new CronTrigger(cron, StringUtils.parseTimeZoneString(zone));
        timetables.add(new Timetable.Cron(trigger, ZoneOffset.UTC));
      }
      period(schedule.fixedRate(), resolve.apply(schedule.fixedRateString()), schedule)
          .ifPresent(period -> timetables.add(new Timetable.Periodic(period, false)));
      period(schedule.fixedDelay(), resolve.apply(schedule.fixedDelayString()), schedule)
          .ifPresent(period -> timetables.add(new Timetable.Periodic(period, true)));
    }
    return timetables;
  }

  private static Optional<Duration> period(long number, String text, Scheduled schedule) {
    ChronoUnit unit = schedule.timeUnit().toChronoUnit();
    if (!text.isEmpty()) {
      return Optional.of(
          DurationFormatterUtils.detectAndParse(text, DurationFormat.Unit.fromChronoUnit(unit)));
    }
    return number < 0 ? Optional.empty() : Optional.of(Duration.of(number, unit));
  }
}
