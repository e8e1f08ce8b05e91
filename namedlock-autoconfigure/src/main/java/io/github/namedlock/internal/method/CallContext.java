package io.github.namedlock.internal.method;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.expression.BeanResolver;
import org.springframework.expression.ConstructorResolver;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.EvaluationException;
import org.springframework.expression.MethodResolver;
import org.springframework.expression.OperatorOverloader;
import org.springframework.expression.PropertyAccessor;
import org.springframework.expression.TypeComparator;
import org.springframework.expression.TypeConverter;
import org.springframework.expression.TypeLocator;
import org.springframework.expression.TypedValue;

/** One call's arguments on top of a shared context, which is too costly to build for each call. */
final class CallContext implements EvaluationContext {

  /** What {@code #root} is. */
  public record Root(Object target) {}

  private final EvaluationContext shared;
  private final Object target;
  private final Map<String, Integer> variables;
  private final @Nullable Object[] arguments;

  CallContext(
      EvaluationContext shared,
      Object target,
      Map<String, Integer> variables,
      @Nullable Object[] arguments) {
    this.shared = shared;
    this.target = target;
    this.variables = variables;
    this.arguments = arguments;
  }

  @Override
  public TypedValue getRootObject() {
    return new TypedValue(new Root(target));
  }

  @Override
  public @Nullable Object lookupVariable(String name) {
    return arguments[requireNonNull(variables.get(name))];
  }

  @Override
  public void setVariable(String name, @Nullable Object value) {
    throw new EvaluationException("a lock name cannot assign to #" + name);
  }

  @Override
  public List<PropertyAccessor> getPropertyAccessors() {
    return shared.getPropertyAccessors();
  }

  @Override
  public List<ConstructorResolver> getConstructorResolvers() {
    return shared.getConstructorResolvers();
  }

  @Override
  public List<MethodResolver> getMethodResolvers() {
    return shared.getMethodResolvers();
  }

  @Override
  public @Nullable BeanResolver getBeanResolver() {
    return shared.getBeanResolver();
  }

  @Override
  public TypeLocator getTypeLocator() {
    return shared.getTypeLocator();
  }

  @Override
  public TypeConverter getTypeConverter() {
    return shared.getTypeConverter();
  }

  @Override
  public TypeComparator getTypeComparator() {
    return shared.getTypeComparator();
  }

  @Override
  public OperatorOverloader getOperatorOverloader() {
    return shared.getOperatorOverloader();
  }
}
