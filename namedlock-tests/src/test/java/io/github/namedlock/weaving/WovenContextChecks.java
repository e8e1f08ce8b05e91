package io.github.namedlock.weaving;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import java.lang.ref.WeakReference;
import java.util.function.BooleanSupplier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.springframework.beans.factory.FactoryBean;

/** Run by {@link WeavingTest}: which context a woven method locks in, if there is one. */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
class WovenContextChecks extends ServerTest {

  /** All of these are equal, and none has a proxy. */
  record Worker() {
    @MysqlNamedLock("a")
    boolean work(BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  @Test
  void withNoOpenContextTheMethodDoesNotRun() {
    ThrowingCallable call = () -> new Worker().work(Assertions::fail);
    assertThatThrownBy(call)
        .isInstanceOf(NamedLockUnavailableException.class)
        .hasMessageContainingAll("Worker.work(", "no application context");

    app().start().close();
    assertThatThrownBy(call).hasMessageContaining("no application context");
  }

  @Test
  void aBeanLocksInItsOwnContextAndAnyOtherObjectInTheLatest() {
    App first = app(Worker.class).with("namedlock.prefix=" + database + ":first:").start();
    app(Worker.class).with("namedlock.prefix=" + database + ":second:").start();
    Worker bean = first.get(Worker.class);

    assertThat(bean.work(() -> outsider.isFree("first:a"))).isFalse();
    assertThat(new Worker().work(() -> outsider.isFree("second:a"))).isFalse();

    first.close();
    assertThatThrownBy(() -> bean.work(Assertions::fail))
        .isInstanceOf(NamedLockUnavailableException.class)
        .hasMessageContaining("context of its bean has closed");
  }

  static class Factory implements FactoryBean<Worker> {
    @Override
    public Worker getObject() {
      return new Worker();
    }

    @Override
    public Class<?> getObjectType() {
      return Worker.class;
    }
  }

  @Test
  void soDoesTheObjectOfAFactoryBean() {
    Worker made = app(Factory.class).start().get(Worker.class);
    app().with("namedlock.prefix=" + database + ":second:").start();

    assertThat(made.work(() -> outsider.isFree("a"))).isFalse();
  }

  @Test
  void aPrototypeBeanIsNotKeptInMemory() {
    App app = app();
    app.context.registerBean(Worker.class, definition -> definition.setScope("prototype"));
    WeakReference<Worker> bean = new WeakReference<>(app.start().get(Worker.class));

    eventually(
        () -> {
          System.gc();
          assertThat(bean.get()).isNull();
        });
  }
}
