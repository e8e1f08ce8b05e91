package io.github.namedlock.assembly;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.support.App;
import io.github.namedlock.support.OutcomeLog;
import io.github.namedlock.support.ServerTest;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** In a circular reference, Spring shows its post-processors the bare bean. */
@Tag("any-server")
class CircularReferenceTest extends ServerTest {

  @EnableScheduling
  static class Job {
    @Autowired Job self;
    @Autowired Queue<String> log;

    @Scheduled(fixedRateString = "P10000D")
    @MysqlNamedLock("job")
    public void run() {
      log.add("body");
    }
  }

  @Test
  void aJobThatIsInjectedIntoItselfRunsOnOneNode() {
    Queue<String> log = new ConcurrentLinkedQueue<>();
    for (int node = 0; node < 2; node++) {
      app(Job.class)
          .bean("log", Queue.class, log)
          .bean("outcomes", NamedLockListener.class, new OutcomeLog(log))
          .start();
    }

    eventually(() -> assertThat(log).hasSizeGreaterThanOrEqualTo(3));
    assertThat(log).containsOnlyOnce("body", "RAN");
  }

  /** Keeps what it is shown, as the post-processors for message listeners do. */
  static class Subscriptions implements BeanPostProcessor {
    Runnable subscriber;

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      if (bean instanceof Workers.Direct worker) {
        subscriber = worker;
      }
      return bean;
    }
  }

  @Test
  void anyPostProcessorIsShownTheProxy() {
    App app = app(Subscriptions.class);
    app.context.registerBean("worker", Workers.Direct.class, () -> new Workers.Direct(() -> {}));
    app.context.registerBean(Workers.Partner.class);
    app.start();
    outsider.take("a");

    Runnable subscriber = app.get(Subscriptions.class).subscriber;

    assertThat(subscriber)
        .isSameAs(app.context.getBean("worker"))
        .isSameAs(app.get(Workers.Partner.class).worker);
    assertThatThrownBy(subscriber::run).isInstanceOf(NamedLockBusyException.class);
  }

  static class Factory implements FactoryBean<Workers.Direct> {
    @Autowired Workers.Partner partner;

    @Override
    public Workers.Direct getObject() {
      return new Workers.Direct(() -> {});
    }

    @Override
    public Class<?> getObjectType() {
      return Workers.Direct.class;
    }
  }

  @Test
  void theObjectOfAFactoryInTheCircleIsRefused() {
    App app = app();
    app.context.registerBean("worker", Factory.class);
    app.context.registerBean(Workers.Partner.class);

    assertThatThrownBy(app::start)
        .rootCause()
        .hasMessageContainingAll("Direct.run()", "circular reference", "@Lazy");
  }
}
