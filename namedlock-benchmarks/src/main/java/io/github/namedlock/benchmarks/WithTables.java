package io.github.namedlock.benchmarks;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.testkit.ChildJvm;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.openjdk.jmh.util.ListStatistics;
import org.redisson.api.RFencedLock;
import org.redisson.api.RedissonClient;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.PeriodicTrigger;

/** What tokens and the rows of runs cost, and how soon a dead run is taken up. */
final class WithTables {

  private static final int REPEATS = 5;
  private static final int JOBS = 500;
  private static final JobOptions RETRIED =
      JobOptions.defaults().withAttempts(2).withBackoff(Duration.ZERO);

  private WithTables() {}

  private static Product node(String tables) {
    return new Product(Stage.get("url"), 1, Map.of("namedlock.tables", tables));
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
      jobs(node("create"))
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
    drawTokens();
    System.out.println("\n| Work | Result |\n|---|---|");
    for (String tables : List.of("none", "create")) {
      runManyJobs(tables);
    }
    takeUp("`kill -9`", ChildJvm::close);
    takeUp("`SIGSTOP`, with a lease of 15 s", victim -> victim.signal("STOP"));
  }

  private static void drawTokens() {
    List<RedissonClient> clients = List.of(Stage.redisson(), Stage.redisson());
    try (Product first = node("create");
        Product second = node("create")) {
      List<Product> nodes = List.of(first, second);
      AgainstRedisson.printHeader();
      for (boolean oneKey : List.of(false, true)) {
        AgainstRedisson.compare(
            oneKey ? "lock and token, one key" : "lock and token, own keys",
            thread ->
                nodes
                    .get(thread % 2)
                    .work
                    .locked(oneKey ? 0 : thread, nodes.get(thread % 2).locks::token),
            thread -> {
              RFencedLock lock =
                  clients.get(thread % 2).getFencedLock("fenced:" + (oneKey ? 0 : thread));
              lock.lockAndGetToken();
              lock.unlock();
            });
      }
    } finally {
      clients.forEach(RedissonClient::shutdown);
    }
  }

  /** Each node has one thread for jobs, so a run's lateness is the cost of those before it. */
  private static void runManyJobs(String tables) {
    List<Product> nodes = Stream.generate(() -> node(tables)).limit(3).toList();
    Queue<Double> late = new ConcurrentLinkedQueue<>();
    CronTrigger trigger = new CronTrigger("*/5 * * * * *");
    for (Product node : nodes) {
      for (int job = 0; job < JOBS; job++) {
        jobs(node)
            .schedule(
                tables + ":" + job,
                trigger,
                () ->
                    late.add(
                        Duration.between(JobRun.current().orElseThrow().due(), Instant.now())
                                .toNanos()
                            / 1e6));
      }
    }
    Futures.sleep(40_000);
    late.clear();
    Futures.sleep(20_000);
    ListStatistics millis = new ListStatistics();
    late.forEach(millis::addValue);
    HandOvers.print(
        "lateness of %,d runs, %d due at once on three nodes, `tables=%s`"
            .formatted(millis.getN(), JOBS, tables),
        millis);
    nodes.parallelStream().forEach(Product::close);
  }

  /** The other node has had no run of its own to make it look at the tables. */
  private static void takeUp(String fault, Consumer<ChildJvm> strike) throws InterruptedException {
    ListStatistics millis = new ListStatistics();
    try (Product other = node("create")) {
      for (int i = 0; i < REPEATS; i++) {
        String job = "job " + UUID.randomUUID();
        PeriodicTrigger tomorrow = every(Duration.ofDays(10_000));
        tomorrow.setInitialDelay(Duration.ofDays(1));
        CompletableFuture<Long> takenUp = new CompletableFuture<>();
        jobs(other).schedule(job, tomorrow, RETRIED, () -> takenUp.complete(System.nanoTime()));
        Semaphore running = new Semaphore(0);
        try (ChildJvm victim =
            new ChildJvm(
                Stage.childArguments(WithTables.class, job),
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
