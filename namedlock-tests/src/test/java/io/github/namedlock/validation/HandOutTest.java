package io.github.namedlock.validation;

import static io.github.namedlock.validation.StartupValidationTest.app;
import static io.github.namedlock.validation.StartupValidationTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.assembly.KotlinDefaults;
import io.github.namedlock.support.App;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.annotation.PostConstruct;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.support.ApplicationObjectSupport;
import org.springframework.util.ObjectUtils;

/** Whoever is given {@code this} can call the bean without its proxy. */
@SuppressWarnings({"UnusedMethod", "UnusedVariable"})
@Tag("any-server")
class HandOutTest {

  static class Task implements Runnable {
    @Override
    @MysqlNamedLock("a")
    public void run() {}
  }

  static class ToExecutor extends Task {
    void start(Executor executor) {
      executor.execute(this);
    }
  }

  static class ToNewThread extends Task {
    @PostConstruct
    private void start() {
      new Thread(this, "worker").start();
    }
  }

  static class FromItsOwnLock extends Task {
    @MysqlNamedLock("a")
    void again(ScheduledExecutorService executor) {
      executor.schedule(this, 1, TimeUnit.SECONDS);
    }
  }

  static class ToCollection extends Task {
    void register(Map<String, Runnable> tasks) {
      tasks.put("mine", this);
    }
  }

  static class InVarargs extends Task {
    List<Runnable> all(Runnable other) {
      return Arrays.asList(other, this, other);
    }
  }

  static class ToField extends Task {
    private final Task self = this;
  }

  static class ToStaticField extends Task {
    static Runnable instance;

    void publish() {
      instance = this;
    }
  }

  static class ToArray extends Task {
    void register(Runnable[] tasks) {
      tasks[0] = this;
    }
  }

  static class ViaStaticHelper extends Task {
    void start(Executor executor) {
      submit(1L, executor, this);
    }

    private static void submit(long pad, Executor executor, Runnable task) {
      executor.execute(task);
    }
  }

  static class ViaLocalOnOnePath extends Task {
    void start(Executor executor, Runnable other) {
      Runnable task = this;
      if (other != null) {
        task = other;
      }
      executor.execute(task);
    }
  }

  static class ViaFluentMethod extends Task {
    ViaFluentMethod configured() {
      return this;
    }

    void start(Executor executor) {
      executor.execute(configured());
    }
  }

  static class FromSupplier extends Task {
    Supplier<Runnable> supplier() {
      return () -> this;
    }
  }

  static class FromInnerClass extends Task {
    class Starter {
      void start(Executor executor) {
        executor.execute(FromInnerClass.this);
      }
    }
  }

  static class ToNestedClass extends Task {
    record Starter(Task task) {}

    Starter starter() {
      return new Starter(this);
    }
  }

  @ParameterizedTest
  @ValueSource(
      classes = {
        ToExecutor.class,
        ToNewThread.class,
        FromItsOwnLock.class,
        ToCollection.class,
        InVarargs.class,
        ToField.class,
        ToStaticField.class,
        ToArray.class,
        ViaStaticHelper.class,
        ViaLocalOnOnePath.class,
        ViaFluentMethod.class,
        FromSupplier.class,
        FromInnerClass.class,
        ToNestedClass.class
      })
  void handingOutThisIsRefused(Class<?> bean) {
    assertRefused(
        app(bean),
        "HandOutTest$Task.run()",
        bean.getName(),
        "from where it can be called",
        "@Lazy",
        "-javaagent");
  }

  static class RegistersItself {
    void register(List<Object> subscribers) {
      subscribers.add(this);
    }
  }

  static class Subscriber extends RegistersItself {
    @MysqlNamedLock("a")
    public void work() {}
  }

  @Test
  void theApplicationsOwnBaseClassHandsOutTheWholeBean() {
    assertRefused(app(Subscriber.class), "Subscriber.work()", "RegistersItself.register");
  }

  static class OwnThread extends Thread {
    @Override
    @MysqlNamedLock("a")
    public void run() {}
  }

  @Test
  void aThreadRunsItself() {
    assertRefused(app(OwnThread.class), "OwnThread.run()", "Implement Runnable");
  }

  static class Finished extends ApplicationEvent {
    private static final long serialVersionUID = 1;

    Finished(Object source) {
      super(source);
    }
  }

  static class Harmless extends Task implements IntSupplier {
    private final Logger log = LoggerFactory.getLogger(getClass());
    @Autowired @Lazy Harmless self;

    Harmless fluent() {
      return this;
    }

    Harmless proxy() {
      return self;
    }

    void uses(
        ApplicationEventPublisher events,
        Executor executor,
        MeterRegistry meters,
        Consumer<IntSupplier> reader) {
      log.info("{} {} {}", 1, this, "of " + this);
      synchronized (this) {
        events.publishEvent(new Finished(this));
      }
      Runnable task = proxy();
      executor.execute(task);
      reader.accept(() -> getAsInt());
      meters.gauge("size", this, Harmless::getAsInt);
      read(this);
      executor.execute(
          new Runnable() {
            @Override
            public void run() {
              self.run();
            }
          });
    }

    void read(IntSupplier supplier) {}

    @Override
    public int getAsInt() {
      return System.identityHashCode(this);
    }

    @Override
    public String toString() {
      return ObjectUtils.identityToString(this);
    }
  }

  static class OnSpringsBaseClass extends ApplicationObjectSupport {
    @MysqlNamedLock("a")
    public void work() {}
  }

  @ParameterizedTest
  @ValueSource(
      classes = {
        Harmless.class,
        OnSpringsBaseClass.class,
        KotlinDefaults.class,
        KotlinBeans.Harmless.class
      })
  void usesThatCannotReachALockedMethodAreAccepted(Class<?> bean) {
    try (App app = app(bean).start()) {
      assertThat(AopUtils.isAopProxy(app.get(bean))).isTrue();
    }
  }
}
