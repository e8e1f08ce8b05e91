package io.github.namedlock.benchmarks;

import io.github.namedlock.JobOptions;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.testkit.ChildJvm;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.openjdk.jmh.util.ListStatistics;
import org.springframework.scheduling.support.PeriodicTrigger;

/** How soon the run of a node that has died is taken up. */
final class DeadRuns {

  private static final int REPEATS = 5;
  private static final JobOptions RETRIED =
      JobOptions.defaults().withAttempts(2).withBackoff(Duration.ZERO);

  private DeadRuns() {}

  private static Product node() {
    return new Product(Stage.get("url"), 1, Map.of("namedlock.tables", "create"));
  }

  private static NamedJobs jobs(Product node) {
    return node.context.getBean(NamedJobs.class);
  }

  private static PeriodicTrigger every(Duration period) {
    PeriodicTrigger trigger = new PeriodicTrigger(period);
    trigger.setFixedRate(true);
    return trigger;
  }

  /** With an argument, it is the node that is going to die in the job of that name. */
  public static void main(String[] arguments) throws InterruptedException {
    if (arguments.length > 0) {
      jobs(node())
          .schedule(
              arguments[0],
              every(Duration.ofDays(10_000)),
              RETRIED,
              () -> {
                System.out.println("running");
                Futures.sleep(60_000);
              });
      return;
    }
    takeUp("`kill -9`", ChildJvm::close);
    takeUp("`SIGSTOP`, with a lease of 15 s", victim -> victim.signal("STOP"));
  }

  /** The other node has had no run of its own to make it look at the tables. */
  private static void takeUp(String fault, Consumer<ChildJvm> strike) throws InterruptedException {
    ListStatistics millis = new ListStatistics();
    try (Product other = node()) {
      for (int i = 0; i < REPEATS; i++) {
        String job = "job " + UUID.randomUUID();
        PeriodicTrigger tomorrow = every(Duration.ofDays(10_000));
        tomorrow.setInitialDelay(Duration.ofDays(1));
        CompletableFuture<Long> takenUp = new CompletableFuture<>();
        jobs(other).schedule(job, tomorrow, RETRIED, () -> takenUp.complete(System.nanoTime()));
        Semaphore running = new Semaphore(0);
        try (ChildJvm victim =
            new ChildJvm(
                Stage.childArguments(DeadRuns.class, job),
                line -> running.release(line.equals("running") ? 1 : 0))) {
          running.acquire();
          Futures.sleep(230L * i);
          long struck = System.nanoTime();
          strike.accept(victim);
          millis.addValue((double) (takenUp.join() - struck) / 1e6);
        }
      }
    }
    HandOvers.print("a run's next attempt with no backoff, after " + fault, millis);
  }
}
