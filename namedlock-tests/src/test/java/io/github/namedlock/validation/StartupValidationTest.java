package io.github.namedlock.validation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.OnBusy;
import io.github.namedlock.assembly.KotlinOverloads;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.support.App;
import io.github.namedlock.testkit.Programs;
import jakarta.annotation.PostConstruct;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.annotation.Bean;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.PriorityOrdered;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;

/** Every annotation that could not take effect stops start-up, naming the method and the fix. */
@SuppressWarnings({"UnusedMethod", "UnusedVariable"})
@Tag("any-server")
class StartupValidationTest {

  static class PrivateMethod {
    @MysqlNamedLock("a")
    private void work() {}
  }

  static class StaticMethod {
    @MysqlNamedLock("a")
    static void work() {}
  }

  static class FinalMethod {
    @MysqlNamedLock("a")
    final void work() {}
  }

  static final class FinalClass {
    @MysqlNamedLock("a")
    void work() {}
  }

  static class OnPostConstruct {
    @PostConstruct
    @MysqlNamedLock("a")
    void work() {}
  }

  static class NoName {
    @MysqlNamedLock({})
    void work() {}
  }

  static class BlankName {
    @MysqlNamedLock(" ")
    void work() {}
  }

  static class Unclosed {
    @MysqlNamedLock("a:#{#id")
    void work(int id) {}
  }

  static class EmptyExpression {
    @MysqlNamedLock("a:#{}")
    void work(int id) {}
  }

  static class UnknownParameter {
    @MysqlNamedLock("a:#{#ide}")
    void work(int id) {}
  }

  static class CacheableHabit {
    @MysqlNamedLock("#id")
    void work(int id) {}
  }

  static class PathHabit {
    @MysqlNamedLock("a:{id}")
    void work(int id) {}
  }

  static class MissingHash {
    @MysqlNamedLock("a:#{id}")
    void work(int id) {}
  }

  static class UnknownBean {
    @MysqlNamedLock("a:#{@tenant.id}")
    void work() {}
  }

  static class UnknownProperty {
    @MysqlNamedLock("a:${id}")
    void work(int id) {}
  }

  static class BadTimeout {
    @MysqlNamedLock(value = "a", timeout = "soon")
    void work() {}
  }

  static class NegativeHold {
    @MysqlNamedLock(value = "a", holdAtLeast = "-1")
    void work() {}
  }

  static class SkipWithValue {
    @MysqlNamedLock(value = "a", onBusy = OnBusy.SKIP)
    int work() {
      return 1;
    }
  }

  static class PlainFuture {
    @MysqlNamedLock("a")
    Future<String> work() {
      return null;
    }
  }

  static class LazyStream {
    @MysqlNamedLock("a")
    Stream<String> work() {
      return Stream.of();
    }
  }

  @Retention(RetentionPolicy.RUNTIME)
  @MysqlNamedLock("b")
  @interface Composed {}

  static class Twice {
    @Composed
    @MysqlNamedLock("a")
    void work() {}
  }

  static class NotOnInterface implements Runnable {
    @Override
    public void run() {}

    @MysqlNamedLock("a")
    public void work() {}
  }

  static class Plain {
    @MysqlNamedLock("a")
    void work() {}
  }

  static class EarlyConfiguration {
    @Bean
    static EarlyProcessor early(Plain plain) {
      return new EarlyProcessor();
    }
  }

  static class EarlyProcessor implements BeanPostProcessor, PriorityOrdered {

    @Override
    public int getOrder() {
      return 0;
    }
  }

  static App app(Class<?>... beans) {
    return new App(beans).without("DataSource").with("namedlock.mode=in-process");
  }

  static void assertRefused(App app, String... phrases) {
    Throwable thrown = catchThrowable(() -> app.start().close());
    assertThat(thrown).isNotNull();
    assertThat(NestedExceptionUtils.getMostSpecificCause(thrown))
        .isInstanceOf(InvalidLockException.class)
        .hasMessageContainingAll(phrases);
  }

  static Stream<Arguments> mistakes() {
    return Stream.of(
        Arguments.of(PrivateMethod.class, "private method"),
        Arguments.of(PrivateMethod.class, "-javaagent:aspectjweaver.jar"),
        Arguments.of(KotlinOverloads.class, "Remove @JvmOverloads"),
        Arguments.of(StaticMethod.class, "static method"),
        Arguments.of(FinalMethod.class, "final method"),
        Arguments.of(FinalClass.class, "final class"),
        Arguments.of(OnPostConstruct.class, "ApplicationRunner"),
        Arguments.of(NoName.class, "names no lock"),
        Arguments.of(BlankName.class, "is empty"),
        Arguments.of(Unclosed.class, "does not parse"),
        Arguments.of(EmptyExpression.class, "does not parse"),
        Arguments.of(UnknownParameter.class, "#ide, which is not a parameter"),
        Arguments.of(CacheableHabit.class, "Write #{#id}"),
        Arguments.of(PathHabit.class, "Write #{#id}"),
        Arguments.of(MissingHash.class, "Write #id"),
        Arguments.of(UnknownBean.class, "no such bean"),
        Arguments.of(UnknownProperty.class, "placeholder 'id'"),
        Arguments.of(BadTimeout.class, "timeout 'soon' is not a duration"),
        Arguments.of(NegativeHold.class, "holdAtLeast is negative"),
        Arguments.of(SkipWithValue.class, "Optional"),
        Arguments.of(PlainFuture.class, "outlive the call"),
        Arguments.of(LazyStream.class, "outlive the call"),
        Arguments.of(Twice.class, "more than once"));
  }

  @ParameterizedTest
  @MethodSource("mistakes")
  void aMistakeInTheAnnotationIsRefused(Class<?> bean, String phrase) {
    assertRefused(app(bean), bean.getName() + ".work(", phrase);
  }

  @Test
  void aLazyBeanIsCheckedToo() {
    App app = app();
    app.context.registerBean(PrivateMethod.class, definition -> definition.setLazyInit(true));
    assertRefused(app, "private method");
  }

  @Test
  void anInitMethodIsRefused() {
    App app = app();
    app.context.registerBean(Plain.class, definition -> definition.setInitMethodName("work"));
    assertRefused(app, "Plain.work()", "init or destroy");
  }

  static class Closed implements AutoCloseable {
    @Override
    @MysqlNamedLock("a")
    public void close() {}
  }

  static class ShutDown {
    @MysqlNamedLock("a")
    public void shutdown() {}
  }

  static class InferredDestroyMethod {
    @Bean
    ShutDown bean() {
      return new ShutDown();
    }
  }

  @Test
  void aDestroyMethodThatSpringFindsItselfIsRefused() {
    assertRefused(app(Closed.class), "Closed.close()", "init or destroy");
    assertRefused(app(InferredDestroyMethod.class), "ShutDown.shutdown()", "init or destroy");
  }

  static class Infrastructure extends Plain implements AopInfrastructureBean {}

  static class Unwrapper implements BeanPostProcessor {
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      return bean instanceof Plain ? AopProxyUtils.getSingletonTarget(bean) : bean;
    }
  }

  @Test
  void aBeanThatNoProxyReachesIsRefused() {
    assertRefused(app(Infrastructure.class), "Plain.work()", "no proxy");
    assertRefused(app(Plain.class, Unwrapper.class), "Plain.work()", "no proxy");
    assertRefused(
        app(Plain.class).with("spring.aop.auto=false"), "Plain.work()", "spring.aop.auto=false");
    assertRefused(app(Plain.class, EarlyConfiguration.class), "Plain.work()", "BeanPostProcessor");
    assertRefused(
        app(NotOnInterface.class).with("spring.aop.proxy-target-class=false"),
        "NotOnInterface.work()",
        "interface");
    App registered = app();
    registered.context.getBeanFactory().registerSingleton("plain", new Plain());
    assertRefused(registered, "Plain.work()", "Let Spring create the bean");
  }

  @Test
  void lockedMethodsNeedAMysqlDataSource() {
    assertRefused(
        new App(Plain.class).without("DataSource"),
        "Plain.work()",
        "no DataSource",
        "spring.datasource.url");
    assertRefused(
        new App(Plain.class).with("spring.datasource.url=jdbc:h2:mem:"),
        "Plain.work()",
        "H2",
        "namedlock.mode=in-process");
  }

  @Test
  void anApplicationWithoutLocksStartsOnAnyDatabaseOrNone() {
    for (App app :
        List.of(
            new App().without("DataSource"),
            new App().with("spring.datasource.url=jdbc:h2:mem:"))) {
      try (App started = app.start()) {
        assertThatThrownBy(() -> started.locks().acquire("a", Duration.ofDays(1)))
            .isInstanceOf(NamedLockUnavailableException.class)
            .hasMessageContaining("namedlock.mode=in-process");
      }
    }
  }

  @Test
  void aServerThatIsMerelyDownDoesNotStopStartup() {
    try (App app =
        new App(Plain.class)
            .with(
                "spring.datasource.url=jdbc:mysql://127.0.0.1:" + Programs.freePort() + "/x",
                "namedlock.timeout=0")
            .start()) {
      assertThatThrownBy(app.get(Plain.class)::work)
          .isInstanceOf(NamedLockUnavailableException.class);
    }
  }

  @EnableScheduling
  static class Job {
    @Scheduled(fixedRate = 1000)
    @MysqlNamedLock("a")
    void work() {}
  }

  @Test
  void aJobWhoseSchedulerIsReplacedBehindOurBackIsRefused() {
    App app = app(Job.class);
    ScheduledExecutorService executor = Executors.newSingleThreadScheduledExecutor();
    app.context.addBeanFactoryPostProcessor(
        beans ->
            beans.registerSingleton(
                "late", (SchedulingConfigurer) registrar -> registrar.setScheduler(executor)));
    assertRefused(app, "Job.work()", "every node would do each run");
    executor.shutdownNow();
  }
}
