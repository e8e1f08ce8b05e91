package io.github.namedlock.methods;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Outsider;
import io.github.namedlock.support.ServerTest;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.time.DayOfWeek;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.aspectj.lang.annotation.Aspect;
import org.aspectj.lang.annotation.Before;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.DefaultApplicationArguments;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.context.event.EventListener;
import org.springframework.core.annotation.AliasFor;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.security.core.AuthenticationException;
import reactor.core.publisher.Mono;

/** The ways in which a method can get the annotation, and be called. */
class MethodKindsTest extends ServerTest {

  @Retention(RetentionPolicy.RUNTIME)
  @MysqlNamedLock(value = "unused", timeout = "0")
  @interface Exclusive {
    @AliasFor(annotation = MysqlNamedLock.class)
    String[] value();
  }

  @Retention(RetentionPolicy.RUNTIME)
  @Exclusive("composed")
  @interface ComposedTwice {}

  interface Service<T> {
    @MysqlNamedLock("onInterface:#{#p0}")
    boolean onInterface(T key, BooleanSupplier body);

    boolean generic(T key, BooleanSupplier body);

    boolean inherited(BooleanSupplier body);

    boolean composed(BooleanSupplier body);

    @MysqlNamedLock("default")
    default boolean byDefault(BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  abstract static class Parent {
    @MysqlNamedLock("inherited")
    public boolean inherited(BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  static class Implementation extends Parent implements Service<Integer> {
    @Override
    public boolean onInterface(Integer key, BooleanSupplier body) {
      return body.getAsBoolean();
    }

    @Override
    @MysqlNamedLock("generic:#{#key}")
    public boolean generic(Integer key, BooleanSupplier body) {
      return body.getAsBoolean();
    }

    @Override
    @ComposedTwice
    public boolean composed(BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  private BooleanSupplier held(String name) {
    return () -> !outsider.isFree(name);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spring.aop.proxy-target-class=true",
        "spring.aop.proxy-target-class=false",
        "spring.aop.auto=false"
      })
  @SuppressWarnings("unchecked")
  void inheritedGenericAndComposedAnnotationsLockUnderAnyProxy(String proxies) {
    Service<Integer> service = app(Implementation.class).with(proxies).start().get(Service.class);
    assertThat(service.onInterface(1, held("onInterface:1"))).isTrue();
    assertThat(service.generic(2, held("generic:2"))).isTrue();
    assertThat(service.inherited(held("inherited"))).isTrue();
    assertThat(service.composed(held("composed"))).isTrue();
    assertThat(service.byDefault(held("default"))).isTrue();
  }

  static class Callbacks implements ApplicationRunner {
    @Autowired Outsider outsider;
    @Autowired List<Boolean> free;

    @Override
    @MysqlNamedLock("runner")
    public void run(ApplicationArguments arguments) {
      free.add(outsider.isFree("runner"));
    }

    @EventListener
    @MysqlNamedLock("event:#{#event}")
    public void on(Integer event) {
      free.add(outsider.isFree("event:" + event));
    }
  }

  @Test
  void runnersAndEventListenersAreLocked() throws Exception {
    List<Boolean> free = new ArrayList<>();
    App app = app(Callbacks.class);
    app.context.getBeanFactory().registerSingleton("outsider", outsider);
    app.context.getBeanFactory().registerSingleton("free", free);
    app.start().get(ApplicationRunner.class).run(new DefaultApplicationArguments());
    app.context.publishEvent(7);
    assertThat(free).containsExactly(false, false);
  }

  static class Chicken {
    @Autowired Egg egg;

    @MysqlNamedLock("chicken")
    boolean work(BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  @Scope(value = "prototype", proxyMode = ScopedProxyMode.TARGET_CLASS)
  static class Scoped {
    @MysqlNamedLock("scoped")
    public boolean work(BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  static class Egg {
    @Autowired Chicken chicken;
  }

  @Test
  void circularAndScopedBeansAreLocked() {
    App app = app(Chicken.class, Egg.class, Scoped.class).start();
    assertThat(app.get(Egg.class).chicken.work(held("chicken"))).isTrue();
    assertThat(app.get(Scoped.class).work(held("scoped"))).isTrue();
  }

  @EnableMethodSecurity
  static class Secured {
    @PreAuthorize("hasRole('ADMIN')")
    @MysqlNamedLock(value = "a", timeout = "0")
    public void work() {}
  }

  @Test
  void methodSecurityComesBeforeTheLock() {
    outsider.take("a");
    assertThatThrownBy(app(Secured.class).start().get(Secured.class)::work)
        .isInstanceOf(AuthenticationException.class);
  }

  record Order(long id) {}

  static class Keys {
    @MysqlNamedLock("k:#{#key}")
    boolean by(Object key, BooleanSupplier body) {
      return body.getAsBoolean();
    }

    @MysqlNamedLock("${region:eu}:#{#orders.![id]}/#{#parts}")
    boolean product(List<Order> orders, int[] parts, BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  @Test
  void argumentsAreDataAndCollectionsAreOneLockEach() {
    Keys keys = app(Keys.class).start().get(Keys.class);
    assertThat(keys.by("${region:x}#{1+1}", held("k:${region:x}#{1+1}"))).isTrue();
    assertThat(keys.by(new java.math.BigDecimal("10.00"), held("k:10"))).isTrue();
    assertThat(keys.by(Optional.of(DayOfWeek.MONDAY), held("k:MONDAY"))).isTrue();
    assertThat(keys.by(List.of(), () -> true)).isTrue();
    assertThat(
            keys.product(
                List.of(new Order(1), new Order(2)),
                new int[] {3, 4},
                () ->
                    Stream.of("eu:1/3", "eu:1/4", "eu:2/3", "eu:2/4").noneMatch(outsider::isFree)))
        .isTrue();
  }

  static class Games {
    public String league() {
      return "north";
    }

    @MysqlNamedLock("#{target.league()}:#{@season}:#{#p1.id}:#{#p0.id + 1}:#{#p2}")
    boolean play(Order p1, long p2, BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  @Test
  void anExpressionSeesTheBeanOtherBeansAndParametersThatAreNamedLikePositions() {
    Games games = app(Games.class).bean("season", String.class, "spring").start().get(Games.class);
    assertThat(games.play(new Order(1), 7, held("north:spring:1:2:7"))).isTrue();
  }

  @Test
  void aKeyThatWouldNotLockIsAnErrorThatNamesTheExpression() {
    Keys keys = app(Keys.class).start().get(Keys.class);
    for (Object key :
        Arrays.asList(
            null,
            new Object(),
            Optional.empty(),
            Arrays.asList("a", null),
            new byte[2],
            Map.of(),
            Collections.nCopies(100_001, "a"))) {
      assertThatThrownBy(() -> keys.by(key, () -> true))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContainingAll("Keys.by(", "#{#key}");
    }
    assertThatThrownBy(() -> keys.by("x".repeat(5000), () -> true)).hasMessageContaining("4096");
  }

  @Aspect
  static class OwnAspect {
    final AtomicInteger calls = new AtomicInteger();

    @Before("execution(* io.github.namedlock.methods.MethodKindsTest.Reactive.*(..))")
    public void count(org.aspectj.lang.JoinPoint point) {
      calls.addAndGet(point.getArgs().length + 1);
    }
  }

  static class Reactive {
    @MysqlNamedLock("a")
    public Mono<String> work() {
      return Mono.just("done");
    }
  }

  @Test
  void theApplicationsOwnAspectsStillWorkOnAPublisher() {
    App app = app(Reactive.class, OwnAspect.class).start();
    assertThat(app.get(Reactive.class).work().block()).isEqualTo("done");
    assertThat(app.get(OwnAspect.class).calls).hasValue(1);
  }
}
