package io.github.namedlock.assembly;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.BeanUtils;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.config.BeanDefinitionHolder;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.Banner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.ParentContextApplicationContextInitializer;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.context.support.SimpleThreadScope;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.scheduling.annotation.EnableScheduling;

/**
 * Crosses the ways to make a bean with the ways to call it. Each is locked or stops start-up.
 * {@code WeavingTest} runs all of it again with the beans woven.
 */
@Tag("any-server")
public class BeanStylesTest extends ServerTest {

  enum Style {
    CLASS_PROXY,
    JDK_PROXY,
    BEAN_METHOD,
    FACTORY_BEAN,
    LAZY,
    PROTOTYPE,
    SCOPED,
    CIRCULAR,
    CHILD_CONTEXT,
    KOTLIN
  }

  enum Way {
    DIRECT(Workers.Direct.class, KotlinDirect.class),
    THIS(Workers.ViaThis.class, KotlinWorkers.ViaThis.class),
    LAMBDA(Workers.ViaLambda.class, KotlinWorkers.ViaLambda.class),
    EXECUTOR(Workers.ViaExecutor.class, KotlinWorkers.ViaExecutor.class),
    SCHEDULER(Workers.ViaScheduler.class, KotlinWorkers.ViaScheduler.class),
    EVENT(Workers.ViaEvent.class, KotlinWorkers.ViaEvent.class);

    final Class<? extends Runnable> java;
    final Class<? extends Runnable> kotlin;

    Way(Class<? extends Runnable> java, Class<? extends Runnable> kotlin) {
      this.java = java;
      this.kotlin = kotlin;
    }

    boolean passesProxyBy() {
      return this == THIS || this == LAMBDA || this == EXECUTOR;
    }
  }

  /** For each run of the body, the session that had the lock, or 0. */
  private final Queue<Long> holders = new ConcurrentLinkedQueue<>();

  private final AtomicInteger refusals = new AtomicInteger();

  static Stream<Arguments> combinations() {
    return Stream.of(Style.values())
        .flatMap(style -> Stream.of(Way.values()).map(way -> Arguments.of(style, way)));
  }

  @ParameterizedTest(name = "{0} by {1}")
  @MethodSource("combinations")
  void noBodyRunsWhileAnotherSessionHoldsTheName(Style style, Way way) {
    outsider.take("a");
    Class<? extends Runnable> type = style == Style.KOTLIN ? way.kotlin : way.java;

    if (style == Style.CHILD_CONTEXT || (way.passesProxyBy() && !Boolean.getBoolean("woven"))) {
      assertThat(
              NestedExceptionUtils.getMostSpecificCause(catchThrowable(() -> start(style, type))))
          .isInstanceOf(InvalidLockException.class)
          .hasMessageContainingAll(
              ".run()", style == Style.CHILD_CONTEXT ? "@EnableAutoConfiguration" : "-javaagent");
      assertThat(holders).isEmpty();
      return;
    }
    ApplicationContext context = start(style, type);
    Runnable call = call(way, context);

    if (way != Way.SCHEDULER) {
      assertThatThrownBy(call::run).isInstanceOf(NamedLockBusyException.class);
    }
    eventually(() -> assertThat(refusals.get() + holders.size()).isPositive());
    assertThat(holders).isEmpty();

    outsider.release("a");
    call.run();
    eventually(() -> assertThat(holders).isNotEmpty());
    assertThat(holders).doesNotContain(0L, outsider.id());
  }

  @SuppressWarnings("unchecked")
  private static Runnable call(Way way, ApplicationContext context) {
    Runnable worker = context.getBean("worker", Runnable.class);
    Consumer<Executor> fromInside = (Consumer<Executor>) worker;
    return switch (way) {
      case DIRECT -> worker;
      case THIS, LAMBDA, EXECUTOR -> () -> fromInside.accept(BeanStylesTest::runOnOtherThread);
      case EVENT -> () -> context.publishEvent(1);
      case SCHEDULER -> {
        // A scoped bean is made, and scheduled, on its first call.
        fromInside.accept(Runnable::run);
        yield () -> {};
      }
    };
  }

  private static void runOnOtherThread(Runnable task) {
    if (inThread(task).failure() instanceof RuntimeException failure) {
      throw failure;
    }
  }

  @EnableScheduling
  static class Scheduling {}

  static class BeanMethod {
    @Bean
    Runnable worker(Supplier<Runnable> workers) {
      return workers.get();
    }
  }

  record Factory(Class<?> type, Supplier<Runnable> workers) implements FactoryBean<Runnable> {
    @Override
    public Runnable getObject() {
      return workers.get();
    }

    @Override
    public Class<?> getObjectType() {
      return type;
    }
  }

  private ApplicationContext start(Style style, Class<? extends Runnable> type) {
    Runnable body = () -> holders.add(Objects.requireNonNullElse(outsider.holder("a"), 0L));
    Supplier<Runnable> workers =
        () -> (Runnable) BeanUtils.instantiateClass(type.getDeclaredConstructors()[0], body);
    RootBeanDefinition worker = new RootBeanDefinition(type);
    worker.setInstanceSupplier(workers);
    App app = app(Scheduling.class).bean("listener", NamedLockListener.class, new Refusals());
    GenericApplicationContext context = app.context;

    switch (style) {
      case CLASS_PROXY, KOTLIN, CIRCULAR -> {}
      case JDK_PROXY -> app.with("spring.aop.proxy-target-class=false");
      case BEAN_METHOD -> {
        context.registerBean(BeanMethod.class);
        return app.bean("workers", Supplier.class, workers).start().context;
      }
      case FACTORY_BEAN ->
          worker = new RootBeanDefinition(Factory.class, () -> new Factory(type, workers));
      case LAZY -> worker.setLazyInit(true);
      case PROTOTYPE -> worker.setScope("prototype");
      case SCOPED -> {
        context.getBeanFactory().registerScope("thread", new SimpleThreadScope());
        worker.setScope("thread");
        worker =
            (RootBeanDefinition)
                ScopedProxyUtils.createScopedProxy(
                        new BeanDefinitionHolder(worker, "worker"), context, true)
                    .getBeanDefinition();
      }
      case CHILD_CONTEXT -> {
        return child(app.start().context, worker);
      }
    }
    context.registerBeanDefinition("worker", worker);
    if (style == Style.CIRCULAR) {
      context.registerBean(Workers.Partner.class);
    }
    return app.start().context;
  }

  private ApplicationContext child(ApplicationContext parent, RootBeanDefinition worker) {
    SpringApplication child = new SpringApplication(Scheduling.class);
    child.setWebApplicationType(WebApplicationType.NONE);
    child.setBannerMode(Banner.Mode.OFF);
    child.setRegisterShutdownHook(false);
    // One of them would set logging up again, under the tests that run beside this one.
    child.setListeners(List.of());
    child.addInitializers(
        new ParentContextApplicationContextInitializer(parent),
        (GenericApplicationContext context) -> context.registerBeanDefinition("worker", worker));
    return closeLater(child.run());
  }

  private final class Refusals implements NamedLockListener {
    @Override
    public void busy(LockEvent event) {
      refusals.incrementAndGet();
    }
  }
}
