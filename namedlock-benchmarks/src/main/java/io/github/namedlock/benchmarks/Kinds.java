package io.github.namedlock.benchmarks;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.redisson.api.RSemaphore;
import org.redisson.api.RedissonClient;

/** Permits and read/write locks against Redisson's, in short turns in one JVM. */
final class Kinds {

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
      SideBySide.printHeader("Redisson");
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
        SideBySide.compare(
            work.name(),
            thread -> work.call().accept(ours.get(thread % 2)),
            thread -> work.call().accept(theirs.get(thread % 2)));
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
}
