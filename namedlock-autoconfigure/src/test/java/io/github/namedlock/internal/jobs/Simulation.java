package io.github.namedlock.internal.jobs;

import static org.assertj.core.api.Assertions.fail;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.InProcessServer;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.LockConnection;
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
import java.util.concurrent.ScheduledFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.springframework.scheduling.concurrent.ConcurrentTaskScheduler;
import org.springframework.scheduling.support.TaskUtils;

/**
 * Nodes that share one job, in simulated time. Each has its own clock, and a {@link JobScheduler}
 * in front of Spring's scheduler with one thread.
 */
final class Simulation {
  record Run(long id, int node, Instant start, Instant end) {}

  private record Event(Instant at, long order, Runnable action) {}

  final List<Run> runs = new ArrayList<>();
  final List<RunOutcome> skips = new ArrayList<>();
  final Random random;
  Supplier<Duration> jobLength = () -> Duration.ofMillis(5);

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

  final class Node extends Clock implements Job.Host, JobScheduler.LockedJob {
    private final int number;
    private final Duration skew;
    private final RunMarkers markers = new RunMarkers("job", timetable, this);
    private final Job job = new Job(timetable, this);
    private final SimulatedExecutor executor =
        new SimulatedExecutor(() -> now, Simulation.this::at);
    private final ConcurrentTaskScheduler spring = new ConcurrentTaskScheduler(executor);
    private Link link;
    private Instant connectedAt;
    private Instant lastCallAt = Instant.MIN;
    private Instant firing;
    private Instant lastFired;
    private boolean gone;

    private Node(int number, Duration skew) {
      this.number = number;
      this.skew = skew;
      tick(0);
      spring.setClock(this);
      spring.setErrorHandler(TaskUtils.LOG_AND_PROPAGATE_ERROR_HANDLER);
      JobScheduler scheduler = new JobScheduler(spring, (task, schedule) -> this);
      Runnable task = () -> fail("the task ran without a claim");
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
      job.tick();
      if (link != null && count % 20 == 0) {
        markers.look(link);
      }
      at(now.plusMillis(50), () -> tick(count + 1));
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
    public Clock clock() {
      return this;
    }

    @Override
    public Timetable timetable() {
      return timetable;
    }

    @Override
    public Duration untilSettled() {
      return Duration.ofMillis(2120);
    }

    @Override
    public void setNextDue(Instant nextDue) {}

    @Override
    public void setFuture(ScheduledFuture<?> future) {}

    @Override
    public void fire(Instant due) {
      lastFired = due;
      firing = due;
      job.fire(due);
    }

    @Override
    public HelperSession settledSession() {
      return link != null && !now.isBefore(connectedAt.plusMillis(2100)) ? link : null;
    }

    @Override
    public HelperSession session() {
      return link;
    }

    @Override
    public RunMarkers markers() {
      return markers;
    }

    @Override
    public void resubmit(Runnable attempt) {
      Instant due = lastFired;
      spring.schedule(
          () -> {
            firing = due;
            attempt.run();
          },
          instant());
    }

    @Override
    public void call(Instant nextDue, Consumer<RunOutcome> onEnd) {
      lastCallAt = now;
      Instant end = executor.occupy(jobLength.get());
      runs.add(new Run(timetable.runAt(firing), number, now, end));
      at(end, () -> onEnd.accept(RunOutcome.RAN));
    }

    @Override
    public void report(Instant due, RunOutcome outcome, boolean called) {
      if (!called) {
        skips.add(outcome);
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
