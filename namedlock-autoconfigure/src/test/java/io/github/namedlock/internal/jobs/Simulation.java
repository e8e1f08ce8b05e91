package io.github.namedlock.internal.jobs;

import io.github.namedlock.JobOptions;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.InProcessServer;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.internal.tables.OptionalTables;
import java.lang.reflect.Method;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ConcurrentTaskScheduler;
import org.springframework.scheduling.support.TaskUtils;

/**
 * Nodes that share one job, in simulated time. Each has its own clock, a {@link JobRegistry} and a
 * {@link SchedulerDecorator} in front of Spring's scheduler with one thread.
 */
final class Simulation {
  record Run(long id, int part, int parts, int node, Instant start, Instant end) {}

  private record Event(Instant at, long order, Runnable action) {}

  final List<Run> runs = new ArrayList<>();
  final List<RunOutcome> skips = new ArrayList<>();
  final Random random;
  Supplier<Duration> jobLength = () -> Duration.ofMillis(5);

  /** For the nodes that start from now on. */
  int partitions = 1;

  boolean claims = true;

  private static final Spelling SPELLING = new Spelling("", "", "");

  private final Timetable timetable;
  private final InProcessServer server = new InProcessServer();
  private final List<Node> nodes = new ArrayList<>();
  private final PriorityQueue<Event> events =
      new PriorityQueue<>(Comparator.comparing(Event::at).thenComparing(Event::order));
  private long order;
  private Instant now;
  private boolean serverUp = true;

  Simulation(Timetable timetable, long seed, Instant start) {
    this.timetable = timetable;
    random = new Random(seed);
    now = start.plusMillis(random.nextInt(1000));
  }

  Node startNode(Duration skew) {
    Node node = new Node(nodes.size(), skew);
    nodes.add(node);
    return node;
  }

  void pass(Duration time) {
    Instant end = now.plus(time);
    while (!events.isEmpty() && !events.peek().at().isAfter(end)) {
      Event next = events.remove();
      now = next.at();
      next.action().run();
    }
    now = end;
  }

  void serverDownFor(Duration time) {
    serverUp = false;
    nodes.forEach(Node::disconnect);
    pass(time);
    serverUp = true;
  }

  private void at(Instant time, Runnable action) {
    events.add(new Event(time.isBefore(now) ? now : time, order++, action));
  }

  final class Node extends Clock implements JobNode, NamedLockListener {
    private final int number;
    private final int partitions = Simulation.this.partitions;
    private Duration skew;
    private final JobRegistry registry = new JobRegistry(this, OptionalTables.NONE, claims);
    private final SimulatedExecutor executor =
        new SimulatedExecutor(() -> now, Simulation.this::at);
    private final ConcurrentTaskScheduler spring = new ConcurrentTaskScheduler(executor);
    private Link link;
    private Instant connectedAt;
    private Instant lastCallAt = Instant.MIN;

    private Instant frozenUntil = Instant.MIN;
    private boolean gone;

    private Node(int number, Duration skew) {
      this.number = number;
      this.skew = skew;
      tick(0);
      spring.setClock(this);
      spring.setErrorHandler(TaskUtils.LOG_AND_PROPAGATE_ERROR_HANDLER);
      Job job = new SimulatedJob();
      Runnable task = job::call;
      Schedule schedule = new Schedule(job, "", timetable);
      schedule.setClock(this);
      registry.add(schedule);
      TaskScheduler scheduler =
          new SchedulerDecorator(
              spring,
              (given, same) ->
                  new TaggingTask(registry, spring, task, schedule, List.of(schedule), true));
      if (timetable instanceof Timetable.Cron cron) {
        scheduler.schedule(task, cron.trigger());
      } else if (timetable.pause().isZero()) {
        scheduler.scheduleAtFixedRate(task, ((Timetable.Periodic) timetable).period());
      } else {
        scheduler.scheduleWithFixedDelay(task, timetable.pause());
      }
    }

    private void tick(int count) {
      if (gone) {
        return;
      }
      if (link == null && serverUp && count % 5 == 0) {
        link = new Link(server.open(""));
        connectedAt = now;
      }
      if (now.isAfter(frozenUntil)) {
        registry.retryWaitingRuns();
        if (link != null && count % 20 == 0) {
          registry.look(link);
        }
      }
      at(now.plusMillis(50), () -> tick(count + 1));
    }

    void stepClock(Duration step) {
      skew = skew.plus(step);
    }

    /** Ends it without the wait for its markers to be seen. */
    void crash() {
      executor.shutdown();
      gone = true;
      disconnect();
    }

    /** Stops its scheduler and its timer, as a long pause of the JVM does, but not its session. */
    void freeze(Duration time) {
      executor.occupy(time);
      frozenUntil = now.plus(time);
    }

    void blockScheduler(Duration time) {
      executor.occupy(time);
    }

    /** Lets the current run end and be seen, as a real node does, and leaves. */
    void stop() {
      executor.shutdown();
      pass(
          Duration.between(
              now, Collections.max(List.of(executor.freeAt(), lastCallAt.plusMillis(1300)))));
      gone = true;
      disconnect();
    }

    private void disconnect() {
      if (link != null) {
        link.session.close(true);
        link = null;
      }
    }

    int namesHeld() {
      return link.held.size();
    }

    @Override
    public Instant instant() {
      return executor.now().plus(skew);
    }

    @Override
    public ZoneId getZone() {
      return ZoneOffset.UTC;
    }

    @Override
    public Clock withZone(ZoneId zone) {
      return this;
    }

    @Override
    public String name() {
      return "node " + number;
    }

    @Override
    public void connect() {}

    @Override
    public HelperSession session() {
      return link;
    }

    @Override
    public Duration sessionAge() {
      return link == null ? Duration.ZERO : Duration.between(connectedAt, now);
    }

    @Override
    public Spelling spelling() {
      return SPELLING;
    }

    @Override
    public long nanoTime() {
      return Duration.between(Instant.EPOCH, executor.now()).toNanos();
    }

    @Override
    public void execute(Runnable work) {
      work.run();
    }

    @Override
    public <E> void fire(E event, BiConsumer<NamedLockListener, E> method) {
      method.accept(this, event);
    }

    @Override
    public void runSkipped(RunEvent event) {
      skips.add(event.outcome());
    }

    /** Stands in for the lock's advice and the method. */
    private final class SimulatedJob implements Job {
      @Override
      public String name() {
        return "job";
      }

      @Override
      public String label() {
        return name();
      }

      @Override
      public JobOptions options() {
        return JobOptions.defaults().withPartitions(partitions);
      }

      @Override
      public List<String> lockNames() {
        return List.of(name());
      }

      @Override
      public boolean isCalledAs(Object target, Method method) {
        return false;
      }

      @Override
      public boolean isAsync() {
        return false;
      }

      @Override
      public void call() {
        RunClaimer claimer = RunTag.current().claimer(this, this::lockNames);
        for (int number = 0; number < partitions; number++) {
          RunPart part = claimer.claim(number);
          if (part != null) {
            lastCallAt = now;
            Instant end = executor.occupy(jobLength.get());
            runs.add(
                new Run(
                    timetable.runAt(part.run().due()),
                    number,
                    partitions,
                    Node.this.number,
                    now,
                    end));
            at(end, () -> part.callEnded(RunOutcome.RAN, null));
          }
        }
      }
    }
  }

  /** A session that answers at once. */
  private static final class Link implements HelperSession {
    final LockConnection session;
    final Set<String> held = new HashSet<>();

    Link(LockConnection session) {
      this.session = session;
    }

    @Override
    public long id() {
      return session.id();
    }

    @Override
    public boolean holds(String name) {
      return held.contains(name);
    }

    @Override
    public CompletableFuture<Void> submit(List<LockCommand> ops) {
      session.run(ops);
      for (LockCommand op : ops) {
        if (op.granted()) {
          held.add(op.name());
        } else if (op.kind() == LockCommand.Kind.RELEASE) {
          held.remove(op.name());
        }
      }
      return CompletableFuture.completedFuture(null);
    }

    @Override
    public void flush(boolean here) {}
  }
}
