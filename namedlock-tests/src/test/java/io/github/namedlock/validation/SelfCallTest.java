package io.github.namedlock.validation;

import static io.github.namedlock.validation.StartupValidationTest.app;
import static io.github.namedlock.validation.StartupValidationTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.support.App;
import jakarta.annotation.PostConstruct;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Lazy;

/** A call through {@code this} passes the proxy by. */
@SuppressWarnings({"UnusedMethod", "UnusedVariable"})
@Tag("any-server")
class SelfCallTest {

  static class Base {
    @MysqlNamedLock("a")
    void work() {}

    @MysqlNamedLock("k:#{#id}")
    void keyed(long pad, long id) {}
  }

  static class Direct extends Base {
    void caller() {
      work();
    }
  }

  static class InLambda extends Base {
    Runnable caller() {
      return () -> work();
    }
  }

  static class ByReference extends Base {
    Runnable caller() {
      return this::work;
    }
  }

  static class ByAlias extends Base {
    void caller(Base other, boolean which) {
      Base me = which ? other : this;
      me.work();
    }
  }

  static class ViaSuper extends Base {
    void caller() {
      super.work();
    }
  }

  static class ViaPrivate extends Base {
    void caller() {
      helper();
    }

    private void helper() {
      work();
    }
  }

  static class InAnonymousClass extends Base {
    Runnable caller() {
      return new Runnable() {
        @Override
        public void run() {
          work();
        }
      };
    }
  }

  static class WithInvolvedArguments extends Base {
    void caller(double[] d, int i, long l, String s) {
      keyed(
          (long) (d[i++] * -l) << 3,
          switch (i) {
            case 1 -> l > 2 ? 5L : (s + i).length();
            default -> new long[] {l, ~l}[(int) (d[0] += 1f)];
          });
    }
  }

  static class OtherLock extends Base {
    @MysqlNamedLock("b")
    void caller() {
      work();
    }
  }

  static class OtherPrefix extends Base {
    @MysqlNamedLock(value = "a", prefixed = false)
    void caller() {
      work();
    }
  }

  static class OtherKey extends Base {
    @MysqlNamedLock("k:#{#id}")
    void caller(long id) {
      keyed(0, id + 1);
    }
  }

  static class LeftToExecutor extends Base {
    @MysqlNamedLock("a")
    void caller(Executor executor) {
      executor.execute(this::work);
    }
  }

  static class LeftWithItsFuture extends Base {
    @MysqlNamedLock("a")
    void caller(ExecutorService executor) {
      executor.submit(() -> work());
    }
  }

  static class LeftInAnonymousClass extends Base {
    @MysqlNamedLock("a")
    void caller() {
      new Thread(
              new Runnable() {
                @Override
                public void run() {
                  work();
                }
              })
          .start();
    }
  }

  static class LeftWithItsChain extends Base {
    @MysqlNamedLock("a")
    void caller() {
      CompletableFuture.runAsync(() -> work()).exceptionally(failure -> null);
    }
  }

  static class FromPrivateCallback extends Base {
    @PostConstruct
    private void init() {
      work();
    }

    @MysqlNamedLock("a")
    void again() {
      init();
    }
  }

  @ParameterizedTest
  @ValueSource(
      classes = {
        KotlinBeans.ByReference.class,
        KotlinBeans.ByReferenceToHelper.class,
        KotlinBeans.InApply.class,
        KotlinBeans.InInlinedLambda.class,
        KotlinBeans.InInterface.class
      })
  void kotlinsWaysToCallThroughThisAreRefused(Class<?> bean) {
    assertRefused(app(bean), ".work()", "caller", "calls it through this");
  }

  static class AsLaterArgument extends Base {
    void caller() {
      helper(1L, this);
    }

    private static void helper(long pad, Base bean) {
      bean.work();
    }
  }

  @ParameterizedTest
  @ValueSource(
      classes = {
        Direct.class,
        InLambda.class,
        ByReference.class,
        ByAlias.class,
        ViaSuper.class,
        ViaPrivate.class,
        InAnonymousClass.class,
        WithInvolvedArguments.class,
        OtherLock.class,
        OtherPrefix.class,
        OtherKey.class,
        LeftToExecutor.class,
        LeftWithItsFuture.class,
        LeftInAnonymousClass.class,
        LeftWithItsChain.class,
        FromPrivateCallback.class,
        AsLaterArgument.class
      })
  void aCallFromAMethodWithoutTheSameLockIsRefused(Class<?> bean) {
    assertRefused(
        app(bean),
        "SelfCallTest$Base.",
        bean.getName(),
        "calls it through this",
        "another bean",
        "-javaagent");
  }

  static class Harmless extends Base {
    @Autowired @Lazy Harmless self;

    void viaProxy(Base other) {
      self.work();
      other.keyed(hashCode(), this.hashCode());
      Stream.of(other).forEach(Base::work);
    }

    @MysqlNamedLock({"b", "a"})
    void holdsIt() {
      helper();
      List.of(1).forEach(one -> work());
    }

    private void helper() {
      work();
    }

    @MysqlNamedLock("a")
    void waitsForItsTask(ExecutorService executor) throws Exception {
      executor.submit(this::work).get();
    }

    @MysqlNamedLock("a")
    void joinsItsThread() throws InterruptedException {
      Thread thread = new Thread(this::work);
      thread.start();
      thread.join();
    }

    @MysqlNamedLock("a")
    void runsItInPlace(Harmless helper) {
      helper.execute(this::work);
    }

    void execute(Runnable work) {
      work.run();
    }

    @MysqlNamedLock("a")
    CompletableFuture<Void> holdsItForItsTask() {
      return CompletableFuture.runAsync(this::work);
    }

    @MysqlNamedLock("k:#{#id}")
    void holdsTheKey(String other, long id) {
      keyed(other.length(), id);
    }

    @Override
    void keyed(long pad, long id) {
      super.keyed(pad, id);
    }
  }

  @Test
  void callsOnAProxyOrUnderTheSameLockAreAccepted() {
    try (App app = app(Harmless.class).start()) {
      assertThat(AopUtils.isAopProxy(app.get(Harmless.class))).isTrue();
    }
  }
}
