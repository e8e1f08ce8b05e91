package io.github.namedlock.internal.observe;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.jobs.JobRegistry;
import io.github.namedlock.internal.leader.Leaders;
import io.github.namedlock.internal.tx.Locker;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The meters of one registry. Tags are labels and job names, never evaluated lock names. */
public final class LockMetrics implements NamedLockListener {
  private record LabelMeters(Timer acquired, Timer hold, Counter losses, Counter refusedCommits) {}

  private record JobMeters(Map<RunOutcome, Counter> runs, AtomicLong lastSuccess) {}

  private final MeterRegistry registry;
  private final Map<String, LabelMeters> labels = new ConcurrentHashMap<>();
  private final Map<String, JobMeters> jobs = new ConcurrentHashMap<>();

  private LockMetrics(MeterRegistry registry) {
    this.registry = registry;
  }

  public static void bind(MeterRegistry registry, Locker locker, JobRegistry jobs) {
    LockEngine engine = locker.engine();
    LockMetrics metrics = new LockMetrics(registry);
    // In this order, the timer never registers a job's meters, and so never waits for the registry.
    jobs.watch(job -> metrics.job(job.label()));
    engine.events().addInline(metrics);
    metrics.gauge(
        "held",
        "Locks held on this node",
        () -> engine.snapshot().stream().mapToInt(LockEngine.LockState::holders).sum());
    metrics.gauge(
        "leading",
        "Elections in which this node is the leader",
        () -> locker.leaders().snapshot().stream().filter(Leaders.LeaderState::leader).count());
    metrics.gauge(
        "waiters",
        "Callers waiting for a lock",
        () -> engine.snapshot().stream().mapToInt(LockEngine.LockState::waiters).sum());
    metrics.gauge("connections", "Open lock sessions", engine.client()::connections);
    metrics.gauge(
        "polled",
        "Names polled because no connection is free to wait for them",
        engine.client()::polled);
    TimeGauge.builder(
            "namedlock.oldest.hold",
            () -> ages(engine).mapToLong(Duration::toMillis).max().orElse(0),
            MILLISECONDS)
        .description("Age of the longest-held lock")
        .register(registry);
  }

  /** A leader is meant to keep its lock, and would hide one that is stuck. */
  private static Stream<Duration> ages(LockEngine engine) {
    return engine.snapshot().stream()
        .filter(lock -> !lock.label().equals(Leaders.LABEL))
        .map(LockEngine.LockState::age)
        .filter(Objects::nonNull);
  }

  private void gauge(String name, String description, Supplier<Number> value) {
    Gauge.builder("namedlock." + name, value).description(description).register(registry);
  }

  /** Counters start at zero with the first use, so that a rate sees their first step. */
  private LabelMeters label(LockEvent event) {
    return labels.computeIfAbsent(
        event.label(),
        label ->
            new LabelMeters(
                waitTimer(label, "acquired"),
                Timer.builder("namedlock.hold")
                    .description("How long locks were held")
                    .tag("name", label)
                    .register(registry),
                Counter.builder("namedlock.losses")
                    .description("Locks lost while held")
                    .tag("name", label)
                    .register(registry),
                Counter.builder("namedlock.commits.refused")
                    .description("Commits refused after a loss")
                    .tag("name", label)
                    .register(registry)));
  }

  private Timer waitTimer(String label, String outcome) {
    return Timer.builder("namedlock.wait")
        .description("How long callers waited")
        .tags("name", label, "outcome", outcome)
        .register(registry);
  }

  /** The tag is "task" because Prometheus sets "job" itself. */
  private JobMeters job(String name) {
    return jobs.computeIfAbsent(
        name,
        task -> {
          JobMeters meters = new JobMeters(new EnumMap<>(RunOutcome.class), new AtomicLong());
          for (RunOutcome outcome : RunOutcome.values()) {
            meters.runs().put(outcome, runs(task, outcome, false));
          }
          TimeGauge.builder("namedlock.job.last.success", meters.lastSuccess()::get, MILLISECONDS)
              .description("When a run last succeeded on this node, since the epoch, or 0")
              .tag("task", task)
              .register(registry);
          return meters;
        });
  }

  private Counter runs(String task, RunOutcome outcome, boolean manual) {
    return Counter.builder("namedlock.job.runs")
        .description("Runs and parts of runs, by what this node did with them")
        .tags("task", task, "outcome", outcome.name().toLowerCase(Locale.ROOT))
        .tag("manual", Boolean.toString(manual))
        .register(registry);
  }

  @Override
  public void acquired(LockEvent event) {
    label(event).acquired().record(event.duration());
  }

  @Override
  public void released(LockEvent event) {
    label(event).hold().record(event.duration());
  }

  @Override
  public void busy(LockEvent event) {
    waitTimer(event.label(), "busy").record(event.duration());
  }

  @Override
  public void deadlock(LockEvent event) {
    waitTimer(event.label(), "deadlock").record(event.duration());
  }

  @Override
  public void unavailable(LockEvent event) {
    waitTimer(event.label(), "unavailable").record(event.duration());
  }

  @Override
  public void lost(LockEvent event) {
    label(event).losses().increment();
  }

  @Override
  public void commitRefused(LockEvent event) {
    label(event).refusedCommits().increment();
  }

  @Override
  public void runSkipped(RunEvent event) {
    runEnded(event);
  }

  @Override
  public void runEnded(RunEvent event) {
    JobMeters meters = job(event.label());
    if (event.outcome() == RunOutcome.RAN) {
      meters.lastSuccess().set(System.currentTimeMillis());
    }
    if (event.manual()) {
      runs(event.label(), event.outcome(), true).increment();
    } else {
      requireNonNull(meters.runs().get(event.outcome())).increment();
    }
  }
}
