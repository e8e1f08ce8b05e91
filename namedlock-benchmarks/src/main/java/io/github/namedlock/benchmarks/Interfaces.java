package io.github.namedlock.benchmarks;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.HeldLock;
import io.github.namedlock.integration.NamedLockRegistry;
import io.github.namedlock.internal.tx.Locker;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.observation.DefaultMeterObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.Lock;
import java.util.function.BiConsumer;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.util.ListStatistics;
import org.springframework.core.task.VirtualThreadTaskExecutor;
import reactor.core.publisher.Flux;

/** Every other way in, timed in one JVM in short turns, so that each meets the same conditions. */
final class Interfaces {
  private static final int ROUNDS = 9;
  private static final int WARM_UP_ROUNDS = 6;
  private static final long TURN_NANOS = MILLISECONDS.toNanos(400);

  private record Way(String name, int locksPerCall, Executor on, LongConsumer call) {}

  private Interfaces() {}

  public static void main(String[] arguments) {
    String url = Stage.get("url");
    try (Product product = new Product(url, 1);
        Product mariaDb = new Product(url.replace("jdbc:mysql:", "jdbc:mariadb:"), 1);
        Product measured = new Product(url, 1);
        HeldLock busy = measured.locks.acquire("busy")) {
      PrometheusMeterRegistry meters = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
      measured.context.getBean(MeterBinder.class).bindTo(meters);
      ObservationRegistry observations = ObservationRegistry.create();
      observations
          .observationConfig()
          .observationHandler(new DefaultMeterObservationHandler(meters));
      ((Locker) measured.locks).observeWith(observations);
      NamedLockRegistry registry = new NamedLockRegistry(product.locks);

      List<Way> ways = new ArrayList<>();
      BiConsumer<String, LongConsumer> add =
          (name, call) -> ways.add(new Way(name, 1, Runnable::run, call));
      add.accept("annotation", key -> product.work.locked(key, () -> {}));
      add.accept("`NamedLocks.run`", key -> product.locks.run("k:" + key, () -> {}));
      add.accept("`LockRegistry`", key -> lockAndUnlock(registry.obtain(key)));
      add.accept(
          "refused `tryAcquire`",
          key ->
              product
                  .locks
                  .tryAcquire("busy")
                  .ifPresent(
                      lock -> {
                        throw new IllegalStateException(busy.name() + " was free");
                      }));
      for (int length : new int[] {100, 4000}) {
        String head = "é".repeat(length);
        add.accept(
            "hashed name of %,d characters".formatted(length),
            key -> product.locks.run(head + key, () -> {}));
      }
      add.accept("`CompletableFuture`", key -> completeLater(product, key));
      add.accept("`Mono`", key -> product.work.mono(key).block());
      add.accept("MariaDB driver", key -> mariaDb.work.locked(key, () -> {}));
      add.accept("metrics and observations on", key -> measured.work.locked(key, () -> {}));
      for (int count : new int[] {2, 50, 1000}) {
        List<String> keys = IntStream.range(0, count).mapToObj(Integer::toString).toList();
        ways.add(
            new Way(
                "%,d names in one call".formatted(count),
                count,
                Runnable::run,
                key -> product.work.several(keys)));
      }
      ways.add(
          new Way(
              "`Mono`, 1,000 at once",
              1000,
              Runnable::run,
              key -> Flux.range(0, 1000).flatMap(i -> product.work.mono(i), 1000).blockLast()));
      if (Runtime.version().feature() >= 21) {
        Executor virtual = new VirtualThreadTaskExecutor();
        ways.add(new Way("virtual thread", 1, virtual, key -> product.work.locked(key, () -> {})));
        ways.add(
            new Way(
                "virtual threads, 1,000 at once",
                1000,
                Runnable::run,
                key ->
                    IntStream.range(0, 1000)
                        .mapToObj(
                            i ->
                                CompletableFuture.runAsync(
                                    () -> product.work.locked(i, () -> {}), virtual))
                        .toList()
                        .forEach(CompletableFuture::join)));
      }
      compare(ways);
    }
  }

  private static void lockAndUnlock(Lock lock) {
    lock.lock();
    try {
      Thread.onSpinWait();
    } finally {
      lock.unlock();
    }
  }

  private static void completeLater(Product product, long key) {
    CompletableFuture<Long> work = new CompletableFuture<>();
    CompletableFuture<Long> result = product.work.future(key, work);
    work.complete(key);
    result.join();
  }

  private static void compare(List<Way> ways) {
    List<ListStatistics> turns = Stream.generate(ListStatistics::new).limit(ways.size()).toList();
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      for (int i = 0; i < ways.size(); i++) {
        Way way = ways.get(i);
        double rate = CompletableFuture.supplyAsync(() -> turn(way), way.on()).join();
        if (round >= 0) {
          turns.get(i).addValue(rate);
        }
      }
    }
    double[] rates = turns.stream().mapToDouble(way -> way.getPercentile(50)).toArray();
    System.out.println("| Way in | Locks a second | Against the annotation |\n|---|--:|--:|");
    for (int i = 0; i < ways.size(); i++) {
      System.out.printf(
          "| %s | %,.0f | %.2f× |%n", ways.get(i).name(), rates[i], rates[i] / rates[0]);
    }
  }

  private static double turn(Way way) {
    long start = System.nanoTime();
    long calls = 0;
    while (System.nanoTime() - start < TURN_NANOS) {
      way.call().accept(calls++);
    }
    return 1e9 * calls * way.locksPerCall() / (System.nanoTime() - start);
  }
}
