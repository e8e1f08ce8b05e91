package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.JobOptions;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.tables.OptionalTables;
import io.github.namedlock.internal.tables.RunRow;
import io.github.namedlock.internal.tx.Locker;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.config.TaskSchedulerRouter;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.PeriodicTrigger;

/** Implements {@link NamedJobs}. Its lock keeps two registrations of one name apart. */
public final class JobService
    implements NamedJobs, ApplicationListener<ContextClosedEvent>, DisposableBean {

  private static final BackgroundLog log = new BackgroundLog(JobService.class);
  private static final int NAMES_LISTED = 20;
  private static final int LONGEST_HISTORY = 10_000;

  private record Registered(
      CodeJob job, Trigger trigger, Timetable timetable, ScheduledFuture<?> future) {}

  private final BeanFactory beans;
  private final JobRegistry registry;
  private final Locker locker;
  private final Supplier<List<Job>> annotated;

  /** Finds the application's scheduler bean, or starts a thread if there is none. */
  private final TaskSchedulerRouter scheduler = new TaskSchedulerRouter();

  private final ReentrantLock lock = new ReentrantLock();
  private final Map<String, Registered> byName = new ConcurrentHashMap<>();
  private int sizeAfterPurge;

  public JobService(
      BeanFactory beans, JobRegistry registry, Locker locker, Supplier<List<Job>> annotated) {
    this.beans = beans;
    this.registry = registry;
    this.locker = locker;
    this.annotated = annotated;
    scheduler.setBeanFactory(beans);
  }

  @Override
  public ScheduledFuture<?> schedule(
      String name, Trigger trigger, JobOptions options, Runnable task) {
    Names.check(name);
    requireNonNull(options, "options");
    requireNonNull(task, "task");
    CodeJob job = new CodeJob(locker, name, options, task);
    Schedule schedule = new Schedule(job, options.id(), timetableOf(name, trigger));
    String lack = registry.lacksTablesFor(options);
    if (lack != null) {
      throw new NamedLockException(
          "Job "
              + Names.quote(name)
              + " cannot be scheduled: "
              + lack
              + ". "
              + OptionalTables.HOW_TO_GET);
    }
    if (!options.catchUp().isZero() && !(trigger instanceof CronTrigger)) {
      throw new IllegalArgumentException(
          "Job "
              + Names.quote(name)
              + " has catchUp, which needs a CronTrigger: a periodic job runs at start-up anyway");
    }
    // Finding the scheduler can create beans, which must not happen under the lock.
    schedule.setClock(SchedulerDecorator.clockOf(scheduler, job::call));
    lock.lock();
    try {
      if (registry.closing) {
        throw new IllegalStateException(
            "Job "
                + Names.quote(name)
                + " cannot be scheduled, as the application is shutting down");
      }
      Registered old = byName.get(name);
      if (old != null
          && !old.future().isCancelled()
          && old.trigger().equals(trigger)
          && old.timetable().fingerprint().equals(schedule.timetable().fingerprint())
          && old.job().options().equals(options)) {
        // Scheduling it afresh would drop a run that is due and still in the scheduler's queue.
        old.job().task = task;
        return old.future();
      }
      ScheduledFuture<?> future = start(schedule, trigger);
      byName.put(name, new Registered(job, trigger, schedule.timetable(), future));
      if (old != null) {
        old.future().cancel(false);
      }
      if (old != null && old.job().options().partitions() > 1 && options.partitions() == 1) {
        registry.splitNames.remove(name);
      }
      purgeCancelled();
      return future;
    } finally {
      lock.unlock();
    }
  }

  private static Timetable timetableOf(String name, Trigger trigger) {
    if (trigger instanceof CronTrigger cron) {
      return new Timetable.Cron(cron, ZoneOffset.UTC);
    }
    if (trigger instanceof PeriodicTrigger periodic
        && periodic.getPeriodDuration().toMillis() > 0) {
      return new Timetable.Periodic(periodic.getPeriodDuration(), !periodic.isFixedRate());
    }
    throw new IllegalArgumentException(
        "Job "
            + Names.quote(name)
            + " needs a CronTrigger, or a PeriodicTrigger of at least a millisecond, because all"
            + " nodes must agree on when a run is due. It was given "
            + (trigger == null ? "null" : "a " + trigger.getClass().getName()));
  }

  private ScheduledFuture<?> start(Schedule schedule, Trigger trigger) {
    Job job = schedule.job();
    Job rival = registry.add(schedule);
    if (rival != null) {
      throw new IllegalArgumentException(
          "Job "
              + Names.quote(job.name())
              + " has the same lock name and schedule as "
              + Names.quote(rival.name())
              + ". Give it another name, or an id with JobOptions.withId");
    }
    Runnable call = job::call;
    TaskScheduler decorated =
        new SchedulerDecorator(
            scheduler,
            (task, timetable) ->
                new TaggingTask(registry, scheduler, call, schedule, List.of(schedule), true));
    ScheduledFuture<?> future = null;
    try {
      if (trigger instanceof PeriodicTrigger periodic) {
        Instant first =
            schedule
                .clock()
                .instant()
                .plus(
                    Objects.requireNonNullElse(periodic.getInitialDelayDuration(), Duration.ZERO));
        future =
            periodic.isFixedRate()
                ? decorated.scheduleAtFixedRate(call, first, periodic.getPeriodDuration())
                : decorated.scheduleWithFixedDelay(call, first, periodic.getPeriodDuration());
      } else {
        future = decorated.schedule(call, trigger);
      }
    } finally {
      schedule.withdrawn = future == null;
    }
    if (future == null) {
      throw new IllegalArgumentException(
          "Job " + Names.quote(job.name()) + " would never be due: " + trigger);
    }
    return future;
  }

  /** Only once the map has doubled, so that the work stays in line with the number of jobs. */
  private void purgeCancelled() {
    if (byName.size() > 2 * sizeAfterPurge) {
      byName.values().removeIf(registered -> registered.future().isCancelled());
      sizeAfterPurge = byName.size();
    }
  }

  @Override
  public CompletableFuture<RunOutcome> runNow(String address) {
    Job job = find(address, each -> each.address(each.lockNames()));
    List<Schedule> schedules = schedulesOf(job);
    if (registry.tables.areOn()) {
      registry.tables.afterMigrations();
    }
    Due now = new Due(Schedule.clockOf(schedules).instant(), registry.node.nanoTime());
    DueRun run = new DueRun(registry, now, DueRun.Cause.HAND, any -> schedules);
    CompletableFuture<RunOutcome> outcome = new CompletableFuture<>();
    RunTag tag =
        new RunTag(
            run,
            List.of(job),
            job,
            claimers ->
                CompletableFuture.allOf(
                        claimers.stream().map(RunClaimer::ended).toArray(CompletableFuture[]::new))
                    .thenRunAsync(() -> outcome.complete(run.outcome()), registry.node::execute));
    registry.node.execute(
        () -> {
          try {
            tag.call(job::call);
          } catch (RuntimeException failure) {
            log.warn(
                "The run of " + Names.quote(job.name()) + " that was started by hand failed",
                failure);
          }
        });
    return outcome;
  }

  @Override
  public void pause(String address) {
    Job job = findAsStored(address);
    registry.tables.use(
        "pause()",
        tables -> {
          tables.pause(keyOf(job), RunRow.cut(address));
          return true;
        });
  }

  @Override
  public void resume(String address) {
    Job job = findAsStored(address);
    Clock clock = Schedule.clockOf(schedulesOf(job));
    registry.tables.use(
        "resume()",
        tables -> {
          tables.resume(keyOf(job), clock.instant());
          return true;
        });
  }

  @Override
  public List<RunRecord> history(String address, int limit) {
    if (limit < 1 || limit > LONGEST_HISTORY) {
      throw new IllegalArgumentException(
          "The limit must be from 1 to " + LONGEST_HISTORY + ", but is " + limit);
    }
    Job job = findAsStored(address);
    return registry.tables.use("history()", tables -> tables.history(keyOf(job), limit));
  }

  private String keyOf(Job job) {
    return JobKeys.job(job, schedulesOf(job), registry.tables.spelling());
  }

  private List<Schedule> schedulesOf(Job job) {
    return registry.schedules().stream().filter(schedule -> schedule.job() == job).toList();
  }

  /** One tenant's lock name must not lead to the pause and history of all. */
  private Job findAsStored(String address) {
    Map<Job, List<Schedule>> schedules =
        registry.schedules().stream().collect(Collectors.groupingBy(Schedule::job));
    return find(address, job -> JobKeys.address(job, schedules.getOrDefault(job, List.of())));
  }

  private Job find(String address, Function<Job, String> addressOf) {
    Stream<Job> inCode =
        byName.values().stream()
            .filter(registered -> !registered.future().isCancelled())
            .map(Registered::job);
    Map<String, List<Job>> known =
        Stream.concat(annotated.get().stream(), inCode).collect(Collectors.groupingBy(addressOf));
    List<Job> found = known.getOrDefault(address, List.of());
    if (found.size() == 1) {
      return found.get(0);
    }
    String asked = Names.quote(String.valueOf(address));
    throw new IllegalArgumentException(
        found.isEmpty()
            ? "This node has no job " + asked + ". It has " + list(known.keySet())
            : "More than one job is called "
                + asked
                + ": "
                + list(found.stream().map(Job::name).toList())
                + ". Give each an id");
  }

  private static String list(Collection<String> names) {
    String first =
        names.stream()
            .sorted()
            .limit(NAMES_LISTED)
            .map(Names::quote)
            .collect(Collectors.joining(", "));
    return names.isEmpty()
        ? "none"
        : first
            + (names.size() > NAMES_LISTED
                ? " and " + (names.size() - NAMES_LISTED) + " more"
                : "");
  }

  /** No new run starts once the application has begun to shut down, as with {@code @Scheduled}. */
  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    if (event.getApplicationContext().getAutowireCapableBeanFactory() == beans) {
      cancelAll();
    }
  }

  private void cancelAll() {
    lock.lock();
    try {
      registry.closing = true;
      byName.values().forEach(registered -> registered.future().cancel(false));
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void destroy() {
    cancelAll();
    scheduler.destroy();
  }
}
