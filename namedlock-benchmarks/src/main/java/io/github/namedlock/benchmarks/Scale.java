package io.github.namedlock.benchmarks;

import io.github.namedlock.HeldLock;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.internal.server.Futures;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.openjdk.jmh.util.ListStatistics;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.support.CronTrigger;

/** Costs that must not grow with size. The argument picks one, and each prints a table row. */
final class Scale {
  private Scale() {}

  public static void main(String[] arguments) throws Exception {
    switch (arguments[0]) {
      case "held" -> heldAtOnce();
      case "keys" -> distinctKeys();
      case "idle" -> idleJobs();
      case "registered" -> registeredJobs();
      default -> throw new IllegalArgumentException(arguments[0]);
    }
  }

  private static void heldAtOnce() {
    try (Product product = new Product(Stage.get("url"), 1)) {
      ListStatistics fews = new ListStatistics();
      ListStatistics manys = new ListStatistics();
      // The first rounds only warm up, which the medians leave out.
      for (int round = 0; round < 15; round++) {
        fews.addValue(holdOneByOne(product, 1000));
        manys.addValue(holdOneByOne(product, 10_000));
      }
      double few = fews.getPercentile(50);
      double many = manys.getPercentile(50);
      System.out.printf(
          "| 1,000 and 10,000 locks held at once | %.0f and %.0f µs a lock (%.1f×), %d connection"
              + " |%n",
          few, many, many / few, Product.sessions());
    }
  }

  private static double holdOneByOne(Product product, int count) {
    long start = System.nanoTime();
    IntStream.range(0, count)
        .mapToObj(i -> product.locks.acquire("held:" + i))
        .toList()
        .forEach(HeldLock::close);
    return (System.nanoTime() - start) / 1e3 / count;
  }

  private static void distinctKeys() {
    AtomicLong next = new AtomicLong();
    List<String> heap = new ArrayList<>();
    try (Product product = new Product(Stage.get("url"), 1)) {
      for (long until : new long[] {1_000_000, 5_000_000, 10_000_000}) {
        Runnable work =
            () ->
                LongStream.generate(next::getAndIncrement)
                    .takeWhile(key -> key < until)
                    .forEach(key -> product.work.locked(key, () -> {}));
        Stream.generate(() -> CompletableFuture.runAsync(work, task -> new Thread(task).start()))
            .limit(64)
            .toList()
            .forEach(CompletableFuture::join);
        heap.add("%.1f".formatted(liveHeapMebibytes()));
      }
    }
    System.out.printf(
        "| 10 million distinct keys from 64 threads, `-Xmx64m` | live heap after 1, 5 and 10"
            + " million: %s MiB |%n",
        String.join(", ", heap));
  }

  private static double liveHeapMebibytes() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / 1048576.0;
  }

  /** Half a day away, so that no job falls due during a measurement. */
  private static int quietHour() {
    return LocalTime.now(ZoneId.systemDefault()).plusHours(12).getHour();
  }

  private static void registeredJobs() {
    // The first only warms up.
    List<String> rows = Stream.of(10_000, 1000, 10_000).map(Scale::register).toList();
    rows.stream().skip(1).forEach(System.out::println);
  }

  private static String register(int count) {
    try (Product product = new Product(Stage.get("url"), 1)) {
      NamedJobs jobs = product.context.getBean(NamedJobs.class);
      String daily = "0 0 %d * * *".formatted(quietHour());
      double heap = liveHeapMebibytes();
      long start = System.nanoTime();
      for (int job = 0; job < count; job++) {
        jobs.schedule("job:" + job, new CronTrigger(daily), () -> {});
      }
      double micros = (System.nanoTime() - start) / 1e3 / count;
      Futures.sleep(3000);
      Duration before = processorTime();
      Futures.sleep(5000);
      Duration idle = processorTime().minus(before).dividedBy(5);
      return "| %,d jobs registered in code | %.0f µs and %.1f KiB a job; idle, %d ms of a core a second |"
          .formatted(count, micros, 1024 * (liveHeapMebibytes() - heap) / count, idle.toMillis());
    }
  }

  private static Duration processorTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }

  /** One of many jobs. */
  @EnableScheduling
  static class Daily {
    public final int number;

    Daily(int number) {
      this.number = number;
    }

    @Scheduled(cron = "0 0 ${idle.hour} * * *")
    @MysqlNamedLock("job:#{target.number}")
    void run() {}
  }

  private static void idleJobs() throws InterruptedException {
    System.setProperty("idle.hour", Integer.toString(quietHour()));
    try (AnnotationConfigApplicationContext context = Product.unstarted(Stage.get("url"), 1)) {
      IntStream.range(0, 100)
          .forEach(i -> context.registerBean("job" + i, Daily.class, () -> new Daily(i)));
      context.refresh();
      Thread.sleep(2000);
      int sessions = Product.sessions();
      LongSupplier statements = Stage.statementCounter();
      long before = statements.getAsLong();
      Thread.sleep(10_000);
      System.out.printf(
          "| idle node with 100 jobs | %d connections, %d statements in 10 s |%n",
          sessions, statements.getAsLong() - before - 1);
    }
  }
}
