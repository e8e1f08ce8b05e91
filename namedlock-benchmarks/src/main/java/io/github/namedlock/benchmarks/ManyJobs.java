package io.github.namedlock.benchmarks;

import static java.util.concurrent.TimeUnit.MINUTES;

import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.SchedulerName;
import com.github.kagkarlsson.scheduler.jdbc.MySQL8JdbcCustomization;
import com.github.kagkarlsson.scheduler.task.helper.RecurringTask;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import com.github.kagkarlsson.scheduler.task.schedule.Schedules;
import com.zaxxer.hikari.HikariDataSource;
import io.github.namedlock.JobRun;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.internal.server.Futures;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.Recorder;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.support.CronTrigger;

/** How late many empty jobs start, and how many statements they take, against db-scheduler. */
final class ManyJobs {

  private static final int NODES = 3;
  private static final int THREADS = 10;
  private static final int JOBS = 500;
  private static final String EACH_SECOND = "* * * * * *";

  /** Markers are kept for a minute, and MariaDB slows down until there are that many. */
  private static final Duration WARM_UP = Duration.ofSeconds(65);

  private static final Duration MEASURED = Duration.ofSeconds(15);

  private static final Recorder LATENESS = new Recorder(MINUTES.toNanos(10), 2);

  private static final AtomicLongArray LAST_DUE = new AtomicLongArray(JOBS);
  private static final LongAdder REPEATS = new LongAdder();

  private ManyJobs() {}

  public static void main(String[] arguments) {
    System.out.println(
        "| Scheduler | Runs a second | Median lateness | p99 | Statements a run |\n"
            + "|---|--:|--:|--:|--:|");
    measure("namedlock", node -> startProduct("none"));
    measure("namedlock with tables", node -> startProduct("create"));
    measure("db-scheduler", ManyJobs::startDbScheduler);
  }

  private static void run(int job, Instant due) {
    if (LAST_DUE.getAndSet(job, due.toEpochMilli()) == due.toEpochMilli()) {
      REPEATS.increment();
    }
    LATENESS.recordValue(Math.max(0, Duration.between(due, Instant.now()).toNanos()));
  }

  /** {@code start} starts the node of that number, and returns what stops it. */
  private static void measure(String title, IntFunction<Runnable> start) {
    List<Runnable> stops = IntStream.range(0, NODES).mapToObj(start).toList();
    LongSupplier statements = Stage.statementCounter();
    // Counting starts and ends late in a second, when the runs that were due have ended.
    Futures.sleep(WARM_UP.toMillis() + 900 - System.currentTimeMillis() % 1000);
    LATENESS.reset();
    long before = statements.getAsLong();
    Futures.sleep(MEASURED.toMillis());
    Histogram late = LATENESS.getIntervalHistogram();
    System.out.printf(
        "| %s | %,.0f | %,.0f ms | %,.0f ms | %.2f |%n",
        title,
        (double) late.getTotalCount() / MEASURED.toSeconds(),
        late.getValueAtPercentile(50) / 1e6,
        late.getValueAtPercentile(99) / 1e6,
        (double) (statements.getAsLong() - before) / late.getTotalCount());
    stops.parallelStream().forEach(Runnable::run);
    if (REPEATS.sum() > 0) {
      throw new IllegalStateException(title + " repeated " + REPEATS + " runs");
    }
  }

  private static Runnable startProduct(String tables) {
    AnnotationConfigApplicationContext context = Product.unstarted(Stage.get("url"), 1);
    context
        .getEnvironment()
        .getPropertySources()
        .addLast(new MapPropertySource("benchmark", Map.of("namedlock.tables", tables)));
    context.registerBean(
        ThreadPoolTaskScheduler.class,
        () -> {
          ThreadPoolTaskScheduler scheduler = new ThreadPoolTaskScheduler();
          scheduler.setPoolSize(THREADS);
          return scheduler;
        });
    context.refresh();
    for (int job : IntStream.range(0, JOBS).toArray()) {
      context
          .getBean(NamedJobs.class)
          .schedule(
              tables + ":" + job,
              new CronTrigger(EACH_SECOND),
              () -> run(job, JobRun.current().orElseThrow().due()));
    }
    return context::close;
  }

  /** With a 100 ms poll and lock-and-fetch, as its manual advises for a high rate. */
  private static Runnable startDbScheduler(int node) {
    HikariDataSource pool = Stage.pool(Stage.get("peers"), THREADS + 2);
    List<RecurringTask<Void>> tasks =
        IntStream.range(0, JOBS)
            .mapToObj(
                job ->
                    Tasks.recurring("job:" + job, Schedules.cron(EACH_SECOND, ZoneOffset.UTC))
                        .execute(
                            (instance, context) ->
                                run(job, context.getExecution().getExecutionTime())))
            .toList();
    Scheduler scheduler =
        Scheduler.create(pool)
            .startTasks(tasks)
            .schedulerName(new SchedulerName.Fixed("node " + node))
            .threads(THREADS)
            .pollingInterval(Duration.ofMillis(100))
            .pollUsingLockAndFetch(0.5, 3.0)
            // It would take MariaDB behind Connector/J for MySQL 5. MySQL 8's SQL suits both.
            .jdbcCustomization(new MySQL8JdbcCustomization(true))
            .build();
    scheduler.start();
    return () -> {
      scheduler.stop();
      pool.close();
    };
  }
}
