package io.github.namedlock.internal.method;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.convert.TypeDescriptor;
import org.springframework.expression.AccessException;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.MethodExecutor;
import org.springframework.expression.PropertyAccessor;
import org.springframework.expression.TypedValue;
import org.springframework.expression.spel.support.ReflectiveMethodResolver;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.expression.spel.support.StandardTypeConverter;

/**
 * Keeps the text that is made inside an expression the same on every node. By the time the
 * expression has its value that text is a string like any other, so it is checked as it is made.
 */
final class ExpressionText {
  private static final Set<String> CHANGES_CASE = Set.of("toLowerCase", "toUpperCase");

  private ExpressionText() {}

  static void install(StandardEvaluationContext context) {
    Methods methods = new Methods();
    context.setTypeConverter(new Conversions());
    // Spring caches a call's method only if there is one resolver, and it is a reflective one.
    context.setMethodResolvers(new ArrayList<>(List.of(methods)));
    context.addPropertyAccessor(new MethodsWithoutParentheses(methods));
  }

  /** Sees the operand that {@code +} joins to a string, and arguments that become strings. */
  private static final class Conversions extends StandardTypeConverter {
    /** The instance that {@code +} asks with. A method's parameter has one of its own. */
    private static final TypeDescriptor JOINED = TypeDescriptor.valueOf(String.class);

    /** Told that an operand cannot be converted, {@code +} would call its toString() unseen. */
    @Override
    @SuppressWarnings("ReferenceEquality")
    public boolean canConvert(@Nullable TypeDescriptor from, TypeDescriptor to) {
      return to == JOINED || super.canConvert(from, to);
    }

    @Override
    public @Nullable Object convertValue(
        @Nullable Object value, @Nullable TypeDescriptor from, TypeDescriptor to) {
      if (value == null || to.getType() != String.class) {
        return super.convertValue(value, from, to);
      }
      if (canConvert(from, to) && !super.canConvert(from, to)) {
        return KeyText.of(value);
      }
      Object text = super.convertValue(value, from, to);
      KeyText.check(value, String.valueOf(text));
      return text;
    }
  }

  /** Gives String's methods the root locale, and checks the text that any method returns. */
  private static final class Methods extends ReflectiveMethodResolver {
    @Override
    public @Nullable MethodExecutor resolve(
        EvaluationContext context, Object target, String name, List<TypeDescriptor> types)
        throws AccessException {
      MethodExecutor method = resolveWithRootLocale(context, target, name, types);
      if (method == null) {
        return null;
      }
      boolean isToString = name.equals("toString") && types.isEmpty();
      return (callContext, receiver, arguments) -> {
        // Spring converts the arguments in place.
        TypedValue result = method.execute(callContext, receiver, arguments.clone());
        if (result.getValue() instanceof String text) {
          if (isToString) {
            KeyText.check(receiver, text);
          }
          for (Object argument : arguments) {
            KeyText.checkArgument(argument, text);
          }
        }
        return result;
      };
    }

    private @Nullable MethodExecutor resolveWithRootLocale(
        EvaluationContext context, Object target, String name, List<TypeDescriptor> types)
        throws AccessException {
      if (target instanceof String && name.equals("formatted")) {
        MethodExecutor format =
            resolveWithRootLocale(context, String.class, "format", prepend(String.class, types));
        return format == null
            ? null
            : (callContext, pattern, arguments) ->
                format.execute(callContext, String.class, prepend(pattern, arguments));
      }
      boolean usesLocale =
          (target instanceof String || target == String.class)
              && (CHANGES_CASE.contains(name) || name.equals("format"));
      boolean lacksLocale =
          types.isEmpty()
              || (name.equals("format")
                  && !TypeDescriptor.valueOf(Locale.class).equals(types.get(0)));
      if (!usesLocale || !lacksLocale) {
        return super.resolve(context, target, name, types);
      }
      MethodExecutor method = super.resolve(context, target, name, prepend(Locale.class, types));
      return method == null
          ? null
          : (callContext, receiver, arguments) ->
              method.execute(callContext, receiver, prepend(Locale.ROOT, arguments));
    }

    private static List<TypeDescriptor> prepend(Class<?> first, List<TypeDescriptor> rest) {
      return Stream.concat(Stream.of(TypeDescriptor.valueOf(first)), rest.stream()).toList();
    }

    private static Object[] prepend(Object first, @Nullable Object[] rest) {
      return Stream.concat(Stream.of(first), Arrays.stream(rest)).toArray();
    }
  }

  /** Spring reads {@code #email.toLowerCase} as a property, which would get past the above. */
  private record MethodsWithoutParentheses(Methods methods) implements PropertyAccessor {
    @Override
    public Class<?> @Nullable [] getSpecificTargetClasses() {
      return null;
    }

    @Override
    public boolean canRead(EvaluationContext context, @Nullable Object target, String name) {
      return (target != null && name.equals("toString"))
          || (target instanceof String && CHANGES_CASE.contains(name));
    }

    @Override
    public TypedValue read(EvaluationContext context, @Nullable Object target, String name)
        throws AccessException {
      if (target != null) {
        MethodExecutor method = methods.resolve(context, target, name, List.of());
        if (method != null) {
          return method.execute(context, target);
        }
      }
      throw new AccessException("There is no method " + name + "()");
    }

    @Override
    public boolean canWrite(EvaluationContext context, @Nullable Object target, String name) {
      return false;
    }

    @Override
    public void write(
        EvaluationContext context, @Nullable Object target, String name, @Nullable Object value)
        throws AccessException {
      throw new AccessException(name + " is a method");
    }
  }
}
