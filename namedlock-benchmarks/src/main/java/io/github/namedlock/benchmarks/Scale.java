package io.github.namedlock.benchmarks;

import io.github.namedlock.HeldLock;
import io.github.namedlock.MysqlNamedLock;
import java.lang.management.ManagementFactory;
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
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** Costs that must not grow with size. The argument picks one, and each prints a table row. */
final class Scale {
  private Scale() {}

  public static void main(String[] arguments) throws Exception {
    switch (arguments[0]) {
      case "held" -> heldAtOnce();
      case "keys" -> distinctKeys();
      case "idle" -> idleJobs();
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
        ManagementFactory.getMemoryMXBean().gc();
        heap.add(
            "%.1f"
                .formatted(
                    ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed()
                        / 1048576.0));
      }
    }
    System.out.printf(
        "| 10 million distinct keys from 64 threads, `-Xmx64m` | live heap after 1, 5 and 10"
            + " million: %s MiB |%n",
        String.join(", ", heap));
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
    // Half a day away, so that no job falls due while statements are counted.
    int hour = LocalTime.now(ZoneId.systemDefault()).plusHours(12).getHour();
    System.setProperty("idle.hour", Integer.toString(hour));
    try (AnnotationConfigApplicationContext context = Product.unstarted(Stage.get("url"), 1)) {
      IntStream.range(0, 100)
          .forEach(i -> context.registerBean("job" + i, Daily.class, () -> new Daily(i)));
      context.refresh();
      Thread.sleep(2000);
      int sessions = Product.sessions();
      JdbcTemplate jdbc =
          new JdbcTemplate(
              new SingleConnectionDataSource(
                  Stage.get("url"), Stage.get("user"), Stage.get("password"), true));
      LongSupplier statements =
          () ->
              jdbc.queryForObject(
                  "SHOW GLOBAL STATUS LIKE 'Questions'", (row, number) -> row.getLong(2));
      long before = statements.getAsLong();
      Thread.sleep(10_000);
      System.out.printf(
          "| idle node with 100 jobs | %d connections, %d statements in 10 s |%n",
          sessions, statements.getAsLong() - before - 1);
    }
  }
}
