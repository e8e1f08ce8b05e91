package io.github.namedlock.benchmarks;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.namedlock.HeldLock;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.aspect.LockValidator;
import io.github.namedlock.aspect.LockedMethod;
import io.github.namedlock.aspect.LockedMethods;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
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
      case "start-up" -> startUp(Path.of(arguments[1]));
      default -> throw new IllegalArgumentException(arguments[0]);
    }
  }

  private static void heldAtOnce() {
    try (Product product = new Product(Stage.get("url"), 1)) {
      holdOneByOne(product, 10_000);
      double few =
          IntStream.range(0, 10)
              .mapToDouble(i -> holdOneByOne(product, 1000))
              .average()
              .orElseThrow();
      double many = holdOneByOne(product, 10_000);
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
  static class Nightly {
    public final int number;

    Nightly(int number) {
      this.number = number;
    }

    @Scheduled(cron = "0 0 3 * * *")
    @MysqlNamedLock("job:#{target.number}")
    void run() {}
  }

  private static void idleJobs() throws InterruptedException {
    try (AnnotationConfigApplicationContext context = Product.unstarted(Stage.get("url"), 1)) {
      IntStream.range(0, 100)
          .forEach(i -> context.registerBean("job" + i, Nightly.class, () -> new Nightly(i)));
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
          "| idle node with 100 jobs | %d connection, %d statements in 10 s |%n",
          sessions, statements.getAsLong() - before - 1);
    }
  }

  /** Compiles 1,000 bean classes of ten methods each. Every tenth class has a locked one. */
  static void compileBeans(Path folder) throws IOException {
    StringBuilder source = new StringBuilder("package beans;\n");
    for (int i = 0; i < 1000; i++) {
      source.append("class Bean").append(i).append(" {\n");
      if (i % 10 == 0) {
        source
            .append("@io.github.namedlock.MysqlNamedLock(\"bean")
            .append(i)
            .append(":#{#id}\") public void locked(long id) { m1(id); }\n");
      }
      for (int m = 0; m < 10; m++) {
        source
            .append("public String m")
            .append(m)
            .append("(long id) { return id > 0 ? m")
            .append((m + 1) % 10)
            .append("(id - 1) : toString(); }\n");
      }
      source.append("}\n");
    }
    Path file = Files.writeString(folder.resolve("Beans.java"), source);
    if (ToolProvider.getSystemJavaCompiler()
            .run(
                null,
                null,
                null,
                "-parameters",
                "-proc:none",
                "-nowarn",
                file.toString(),
                "-d",
                folder.toString())
        != 0) {
      throw new IllegalStateException("The generated beans do not compile");
    }
  }

  /**
   * Times every call to the validator, which also finds and parses the annotations, in a cold JVM.
   */
  private static void startUp(Path folder) throws IOException, ClassNotFoundException {
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()});
        AnnotationConfigApplicationContext context = Product.unstarted(Stage.get("url"), 1)) {
      context.setClassLoader(loader);
      for (int i = 0; i < 1000; i++) {
        context.registerBean(loader.loadClass("beans.Bean" + i));
      }
      AtomicLong nanos = new AtomicLong();
      // The validator's own bean becomes a stopwatch around it.
      context.addBeanFactoryPostProcessor(
          beans -> {
            ((BeanDefinitionRegistry) beans).removeBeanDefinition("namedLockValidator");
            context.registerBean(
                Timed.class,
                () ->
                    new Timed(
                        new LockValidator(
                            beans, beans.getBean(LockedMethods.class), new Unobserved()),
                        nanos));
          });
      long start = System.nanoTime();
      context.refresh();
      System.out.printf(
          "| start-up with 1,000 beans, 100 locked | %d ms of validation, in a start-up of %,d ms"
              + " |%n",
          NANOSECONDS.toMillis(nanos.get()), NANOSECONDS.toMillis(System.nanoTime() - start));
    }
  }

  /** Leaves out the first connection to the server, which is not validation. */
  private static final class Unobserved implements LockValidator.Observer {
    @Override
    public void beanCreated(String name, Object target, Collection<LockedMethod> methods) {}

    @Override
    public void locksInUse(Method example) {}
  }

  private record Timed(LockValidator validator, AtomicLong nanos)
      implements BeanPostProcessor, SmartInitializingSingleton {
    @Override
    public void afterSingletonsInstantiated() {
      time(
          () -> {
            validator.afterSingletonsInstantiated();
            return this;
          });
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
      return time(() -> validator.postProcessBeforeInitialization(bean, name));
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      return time(() -> validator.postProcessAfterInitialization(bean, name));
    }

    private Object time(Supplier<Object> step) {
      long start = System.nanoTime();
      Object bean = step.get();
      nanos.addAndGet(System.nanoTime() - start);
      return bean;
    }
  }
}
