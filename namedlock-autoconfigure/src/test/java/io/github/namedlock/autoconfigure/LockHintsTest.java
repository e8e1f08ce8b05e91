package io.github.namedlock.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import org.junit.jupiter.api.Test;
import org.springframework.aot.generate.ClassNameGenerator;
import org.springframework.aot.generate.DefaultGenerationContext;
import org.springframework.aot.generate.GenerationContext;
import org.springframework.aot.generate.InMemoryGeneratedFiles;
import org.springframework.aot.hint.predicate.RuntimeHintsPredicates;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.beans.factory.support.RegisteredBean;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.javapoet.ClassName;

class LockHintsTest {
  record Order(long id) {}

  static class Orders {
    @MysqlNamedLock("order:#{#order.id}")
    void ship(Order order) {}
  }

  @Test
  void whatTemplatesAndValidationReachIsRegistered() throws Exception {
    DefaultListableBeanFactory beans = new DefaultListableBeanFactory();
    beans.registerBeanDefinition("orders", new RootBeanDefinition(Orders.class));
    GenerationContext generation =
        new DefaultGenerationContext(
            new ClassNameGenerator(ClassName.get(Orders.class)), new InMemoryGeneratedFiles());
    LockHints hints = new LockHints();
    hints.registerHints(generation.getRuntimeHints(), null);
    hints.processAheadOfTime(RegisteredBean.of(beans, "orders")).applyTo(generation, null);

    assertThat(generation.getRuntimeHints())
        .matches(
            RuntimeHintsPredicates.resource()
                .forResource(Orders.class.getName().replace('.', '/') + ".class"))
        .matches(RuntimeHintsPredicates.reflection().onMethod(Order.class, "id"))
        .matches(RuntimeHintsPredicates.reflection().onType(NamedLockProperties.class));
  }
}
