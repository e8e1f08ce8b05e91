package io.github.namedlock.validation;

import static io.github.namedlock.validation.StartupValidationTest.app;
import static io.github.namedlock.validation.StartupValidationTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.autoconfigure.NamedLockAutoConfiguration;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.support.App;
import io.github.namedlock.validation.StartupValidationTest.Plain;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.mockito.Mockito;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.EnableAspectJAutoProxy;

/** A context's post-processors do not serve its child or its parent. */
@Tag("any-server")
class RelatedContextsTest {

  @Test
  void aChildThatIsMadeByHandIsRefused() {
    try (App parent = app().start();
        AnnotationConfigApplicationContext child = new AnnotationConfigApplicationContext()) {
      child.setParent(parent.context);
      child.register(Plain.class);

      assertThatThrownBy(child::refresh)
          .isInstanceOf(InvalidLockException.class)
          .hasMessageContainingAll("Plain.work()", "@ImportAutoConfiguration");
    }
  }

  @Test
  void soIsItsBeanThatShowsItsClassOnlyLater() {
    try (App parent = app().start();
        AnnotationConfigApplicationContext child = new AnnotationConfigApplicationContext()) {
      child.setParent(parent.context);
      child.registerBean(
          "late", Object.class, Plain::new, definition -> definition.setLazyInit(true));
      child.refresh();

      assertThatThrownBy(() -> child.getBean("late"))
          .hasRootCauseInstanceOf(InvalidLockException.class);
    }
  }

  @EnableAspectJAutoProxy
  static class FindsItsParentsAdvisors {}

  @Test
  void soIsOneWhoseProxiesTakeLocksButWhichNothingChecks() {
    try (App parent = app().start();
        AnnotationConfigApplicationContext child = new AnnotationConfigApplicationContext()) {
      child.setParent(parent.context);
      child.register(FindsItsParentsAdvisors.class, SelfCallTest.Direct.class);

      assertThatThrownBy(child::refresh)
          .isInstanceOf(InvalidLockException.class)
          .hasMessageContaining("@EnableAutoConfiguration");
    }
  }

  @Test
  void aChildMayHaveItsParentsProxyOrAMock() {
    try (App parent = app(Plain.class).start();
        AnnotationConfigApplicationContext child = new AnnotationConfigApplicationContext()) {
      child.setParent(parent.context);
      child.registerBean("same", Plain.class, () -> parent.get(Plain.class));
      child.registerBean("mock", Plain.class, () -> Mockito.mock(Plain.class));
      child.refresh();

      assertThat(child.getBean("same")).isSameAs(parent.get(Plain.class));
    }
  }

  @Test
  void aParentWithoutTheAutoConfigurationIsRefused() {
    try (AnnotationConfigApplicationContext parent =
        new AnnotationConfigApplicationContext(Plain.class)) {
      App child = app();
      child.context.setParent(parent);

      assertRefused(child, "Plain.work()", "@EnableAutoConfiguration");
    }
  }

  @ImportAutoConfiguration({NamedLockAutoConfiguration.class, AopAutoConfiguration.class})
  static class Fixed {
    @Autowired NamedLocks locks;

    @MysqlNamedLock("fixed")
    public boolean isLocked() {
      return !locks.isFree("fixed");
    }
  }

  @Test
  void theFixThatIsOfferedWorks() {
    try (App parent = app().start();
        AnnotationConfigApplicationContext child = new AnnotationConfigApplicationContext()) {
      child.setParent(parent.context);
      child.register(Fixed.class);
      child.refresh();

      assertThat(child.getBean(Fixed.class).isLocked()).isTrue();
    }
  }
}
