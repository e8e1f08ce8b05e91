package io.github.namedlock.validation;

import static io.github.namedlock.validation.StartupValidationTest.app;
import static io.github.namedlock.validation.StartupValidationTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.support.App;
import jakarta.servlet.FilterChain;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.BeanNameAware;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.core.env.Environment;
import org.springframework.web.filter.OncePerRequestFilter;

/** A class proxy runs a final method itself, and has none of the bean's fields set. */
@Tag("any-server")
class FinalMethodTest {

  static class Base {
    private final List<String> names = new ArrayList<>();

    public final int count() {
      return names.size();
    }
  }

  static class Inherits extends Base implements Runnable {
    @Override
    @MysqlNamedLock("a")
    public void run() {}
  }

  static class Indirect {
    private final List<String> names = new ArrayList<>();

    @MysqlNamedLock("a")
    public void run() {}

    final int count() {
      return size();
    }

    protected final int size() {
      return all().size();
    }

    private List<String> all() {
      return names;
    }
  }

  static class Filter extends OncePerRequestFilter {
    @Override
    protected void doFilterInternal(
        HttpServletRequest request, HttpServletResponse response, FilterChain chain) {}

    @MysqlNamedLock("a")
    public void run() {}
  }

  @Test
  void oneThatUsesAFieldIsRefused() {
    assertRefused(
        app(Inherits.class), "Inherits.run()", "Base.count()", "field 'names'", "Remove final");
    assertRefused(app(Indirect.class), "Indirect.count()", "field 'names'");
    assertRefused(
        app(Filter.class), "org.springframework.web.filter.", "Filter.run()", "another bean");
  }

  static class Harmless implements BeanNameAware {
    private Environment environment;
    private String name;

    @Autowired
    public final void setEnvironment(Environment environment) {
      this.environment = environment;
    }

    @Override
    public final void setBeanName(String name) {
      this.name = name;
    }

    protected final Environment environment() {
      return environment;
    }

    public final String shout() {
      return name().toUpperCase(Locale.ROOT);
    }

    @MysqlNamedLock("other")
    public void run() {}

    public String name() {
      return name;
    }
  }

  @Test
  void oneThatWorksOnTheProxyOrIsNotCalledOnItIsAccepted() {
    try (App app = app(Harmless.class).start()) {
      assertThat(app.get(Harmless.class).shout()).endsWith("HARMLESS");
    }
    try (App app = app(Inherits.class).with("spring.aop.proxy-target-class=false").start()) {
      assertThat(AopUtils.isJdkDynamicProxy(app.get(Runnable.class))).isTrue();
    }
  }
}
