package io.github.namedlock.benchmarks;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.openjdk.jmh.util.ListStatistics;
import org.redisson.api.RSemaphore;
import org.redisson.api.RedissonClient;

/** Permits and read/write locks against Redisson's, in short turns in one JVM. */
final class Kinds {

  private static final int ROUNDS = 9;
  private static final int WARM_UP_ROUNDS = 12;
  private static final Duration TURN = Duration.ofMillis(400);

  /** One node's three ways to lock. */
  private record Node(
      Consumer<Runnable> permit, Consumer<Runnable> read, Consumer<Runnable> write) {}

  private record Work(String name, Consumer<Node> call) {}

  private Kinds() {}

  public static void main(String[] arguments) {
    List<RedissonClient> clients = List.of(Stage.redisson(), Stage.redisson());
    try (Product first = new Product(Stage.get("url"), 1);
        Product second = new Product(Stage.get("url"), 1)) {
      List<Node> ours =
          Stream.of(first.work, second.work)
              .map(work -> new Node(work::withPermit, work::read, work::write))
              .toList();
      List<Node> theirs = clients.stream().map(Kinds::redisson).toList();
      System.out.println("| Work | namedlock | Redisson |\n|---|--:|--:|");
      for (Work work :
          List.of(
              new Work("4 permits", node -> node.permit().accept(() -> {})),
              new Work("read", node -> node.read().accept(() -> {})),
              new Work("write", node -> node.write().accept(() -> {})),
              new Work(
                  "95% read, 5% write",
                  node ->
                      (ThreadLocalRandom.current().nextInt(20) == 0 ? node.write() : node.read())
                          .accept(() -> {})))) {
        compare(work, 1, ours, theirs);
        compare(work, 32, ours, theirs);
      }
    } finally {
      clients.forEach(RedissonClient::shutdown);
    }
  }

  private static Node redisson(RedissonClient client) {
    RSemaphore semaphore = client.getSemaphore("permits");
    semaphore.trySetPermits(4);
    ReadWriteLock lock = client.getReadWriteLock("prices");
    return new Node(
        body -> {
          semaphore.acquireAsync().toCompletableFuture().join();
          body.run();
          semaphore.release();
        },
        body -> Peer.under(lock.readLock(), body),
        body -> Peer.under(lock.writeLock(), body));
  }

  private static void compare(Work work, int threads, List<Node> ours, List<Node> theirs) {
    ListStatistics ourRates = new ListStatistics();
    ListStatistics theirRates = new ListStatistics();
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      double our = Load.rate(threads, TURN, thread -> work.call().accept(ours.get(thread % 2)));
      double their = Load.rate(threads, TURN, thread -> work.call().accept(theirs.get(thread % 2)));
      if (round >= 0) {
        ourRates.addValue(our);
        theirRates.addValue(their);
      }
    }
    double our = ourRates.getPercentile(50);
    double their = theirRates.getPercentile(50);
    System.out.printf(
        "| %s, %s | %,.0f | %,.0f **%.2f×** |%n",
        work.name(), threads == 1 ? "one thread" : "2 × 16 threads", our, their, our / their);
  }
}
