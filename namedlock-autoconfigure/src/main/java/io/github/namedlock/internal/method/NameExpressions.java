package io.github.namedlock.internal.method;

import java.lang.reflect.Method;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.context.expression.BeanFactoryResolver;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.expression.spel.support.StandardTypeLocator;

/** What the expressions in lock names can refer to in one application. */
final class NameExpressions {
  private final ConfigurableBeanFactory beans;
  private final StandardEvaluationContext shared = new StandardEvaluationContext();

  NameExpressions(ConfigurableBeanFactory beans) {
    this.beans = beans;
    shared.setBeanResolver(new BeanFactoryResolver(beans));
    shared.setTypeLocator(new StandardTypeLocator(beans.getBeanClassLoader()));
    ExpressionText.install(shared);
  }

  /** Parses a name of a method that is called on {@code type}. Its placeholders are resolved. */
  NameTemplate parse(Method method, Class<?> type, String text) {
    return new NameTemplate(method, type, text, beans, shared);
  }
}
