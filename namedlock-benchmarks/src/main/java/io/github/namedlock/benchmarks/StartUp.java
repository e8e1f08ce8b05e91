package io.github.namedlock.benchmarks;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.namedlock.internal.core.LockKind;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.LockedMethods;
import io.github.namedlock.internal.tx.ReservedNames;
import io.github.namedlock.internal.validation.LockValidator;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;

/**
 * Times every call to the validator, which also finds and parses the annotations, in a cold JVM.
 */
final class StartUp {
  private static final int RUNS = 9;

  private StartUp() {}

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

  /** The table's row, from the median of several runs of {@link #main}. */
  static String row(Supplier<String> coldJvm) {
    String[] median =
        Stream.generate(coldJvm)
            .limit(RUNS)
            .map(
                output -> output.strip().lines().reduce("", (earlier, last) -> last).split(" ", -1))
            .sorted(Comparator.comparingLong(millis -> Long.parseLong(millis[0])))
            .toList()
            .get(RUNS / 2);
    return "| start-up with 1,000 beans, 100 locked | %s ms of validation, in a start-up of %s ms |"
        .formatted(median[0], median[1]);
  }

  /** Starts the beans in a folder, and prints the milliseconds in the validator and in all. */
  public static void main(String[] arguments) throws IOException, ClassNotFoundException {
    Path folder = Path.of(arguments[0]);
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
          "%d %,d%n",
          NANOSECONDS.toMillis(nanos.get()), NANOSECONDS.toMillis(System.nanoTime() - start));
    }
  }

  /** Leaves out the first connection to the server, which is not validation. */
  private static final class Unobserved implements LockValidator.Observer {
    @Override
    public void beanCreated(String name, Object target, Collection<LockedMethod> methods) {}

    @Override
    public void locksInUse(Method example, Map<ReservedNames.PlainName, LockKind> plainNames) {}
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
