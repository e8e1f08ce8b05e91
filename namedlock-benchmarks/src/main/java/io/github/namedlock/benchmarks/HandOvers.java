package io.github.namedlock.benchmarks;

import io.github.namedlock.Leadership;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.testkit.ChildJvm;
import java.time.Duration;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.util.ListStatistics;

/** How soon a permit, a write lock or a leadership goes to the next in line. */
final class HandOvers {

  private static final int REPEATS = 5;
  private static final LockOptions FOUR =
      LockOptions.defaults().withPermits(4).withTimeout(Duration.ofMinutes(1));

  private HandOvers() {}

  /** With an argument, it is the node that is going to be killed. */
  public static void main(String[] arguments) throws InterruptedException {
    if (arguments.length > 0) {
      holdUntilKilled();
      return;
    }
    List<Product> nodes = Stream.generate(() -> new Product(Stage.get("url"), 1)).limit(5).toList();
    // The first round warms the JVM up.
    usePermits(nodes);
    System.out.println(usePermits(nodes));
    writeAmongReaders(nodes);
    changeLeaders(nodes);
    killHolders(nodes.get(0).locks);
    nodes.forEach(Product::close);
  }

  private static String usePermits(List<Product> nodes) {
    LongAdder insideNanos = new LongAdder();
    LongAdder[] turns = Stream.generate(LongAdder::new).limit(3).toArray(LongAdder[]::new);
    long start = System.nanoTime();
    Load.rate(
        30,
        Duration.ofSeconds(10),
        thread ->
            nodes
                .get(thread % 3)
                .work
                .withPermit(
                    () -> {
                      long entered = System.nanoTime();
                      Futures.sleep(10);
                      turns[thread % 3].increment();
                      insideNanos.add(System.nanoTime() - entered);
                    }));
    LongSummaryStatistics shares = Stream.of(turns).mapToLong(LongAdder::sum).summaryStatistics();
    return "| 4 permits, 3 × 10 threads, 10 ms body | permits %.0f%% used, least node %.0f%% of the turns |"
        .formatted(
            100.0 * insideNanos.sum() / 4 / (System.nanoTime() - start),
            100.0 * shares.getMin() / shares.getSum());
  }

  private static void writeAmongReaders(List<Product> nodes) {
    ListStatistics waits = new ListStatistics();
    Load.rate(
        31,
        Duration.ofSeconds(10),
        thread -> {
          if (thread < 30) {
            nodes
                .get(thread % 3)
                .work
                .read(() -> Futures.sleep(ThreadLocalRandom.current().nextInt(5, 11)));
            return;
          }
          Futures.sleep(100);
          long asked = System.nanoTime();
          nodes.get(3).work.write(() -> waits.addValue((double) (System.nanoTime() - asked) / 1e6));
        });
    print("a writer's wait among 3 × 10 readers with bodies of up to 10 ms", waits);
  }

  private static void changeLeaders(List<Product> nodes) throws InterruptedException {
    record Term(int node, long start) {}
    BlockingQueue<Term> terms = new LinkedBlockingQueue<>();
    Semaphore failures = new Semaphore(0);
    IntFunction<Leadership> stand =
        node ->
            nodes
                .get(node)
                .locks
                .lead(
                    "election",
                    () -> {
                      terms.add(new Term(node, System.nanoTime()));
                      failures.acquire();
                      throw new IllegalStateException("The benchmark ends this term");
                    });
    Leadership[] all = IntStream.range(0, nodes.size()).mapToObj(stand).toArray(Leadership[]::new);
    ListStatistics afterClose = new ListStatistics();
    ListStatistics afterFailure = new ListStatistics();
    Term term = terms.take();
    for (int i = 0; i < 2 * REPEATS; i++) {
      Futures.sleep(500);
      long ended = System.nanoTime();
      if (i % 2 == 0) {
        all[term.node()].close();
        all[term.node()] = stand.apply(term.node());
      } else {
        failures.release();
      }
      term = terms.take();
      (i % 2 == 0 ? afterClose : afterFailure).addValue((double) (term.start() - ended) / 1e6);
    }
    Stream.of(all).forEach(Leadership::close);
    print("the next of five leaders, after `close()`", afterClose);
    print("the next of five leaders, after its task throws", afterFailure);
  }

  private static void killHolders(NamedLocks locks) throws InterruptedException {
    ListStatistics permit = new ListStatistics();
    ListStatistics leader = new ListStatistics();
    List<String> command = Stage.childArguments(HandOvers.class, "hold");
    for (int i = 0; i < REPEATS; i++) {
      Semaphore holding = new Semaphore(0);
      ChildJvm victim =
          new ChildJvm(command, line -> holding.release(line.equals("holding") ? 1 : 0));
      holding.acquire(FOUR.permits() + 1);
      CompletableFuture<Long> led = new CompletableFuture<>();
      CompletableFuture<Long> entered =
          CompletableFuture.supplyAsync(() -> locks.call("permits", FOUR, System::nanoTime));
      Leadership next = locks.lead("election", () -> led.complete(System.nanoTime()));
      // By then the search for a permit has slowed to its longest pause.
      Futures.sleep(1000 + 10 * i);
      long killed = System.nanoTime();
      victim.close();
      permit.addValue((double) (entered.join() - killed) / 1e6);
      leader.addValue((double) (led.join() - killed) / 1e6);
      next.close();
    }
    print("a permit in use again, after `kill -9`", permit);
    print("the next leader, after `kill -9`", leader);
  }

  private static void holdUntilKilled() {
    NamedLocks locks = new Product(Stage.get("url"), 1).locks;
    Runnable hold =
        () -> {
          System.out.println("holding");
          Futures.sleep(60_000);
        };
    locks.lead("election", hold::run);
    Load.rate(FOUR.permits(), Duration.ofSeconds(30), thread -> locks.run("permits", FOUR, hold));
  }

  static void print(String what, ListStatistics millis) {
    System.out.printf(
        "| %s | median %.0f ms, longest %.0f ms |%n",
        what, millis.getPercentile(50), millis.getMax());
  }
}
