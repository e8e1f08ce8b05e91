package io.github.namedlock.internal.method;

import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.server.Names;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.context.expression.MethodBasedEvaluationContext;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.EvaluationException;
import org.springframework.expression.Expression;
import org.springframework.expression.ParseException;
import org.springframework.expression.ParserContext;
import org.springframework.expression.common.CompositeStringExpression;
import org.springframework.expression.common.LiteralExpression;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;

/** One name in an annotation, parsed and checked at start-up. */
public final class NameTemplate {
  private static final SpelExpressionParser PARSER = new SpelExpressionParser();
  private static final DefaultParameterNameDiscoverer PARAMETERS =
      new DefaultParameterNameDiscoverer();
  private static final Pattern STRAY_VARIABLE = Pattern.compile("#([\\p{L}_][\\w.]*)|\\{(\\w+)}");

  /** What {@code #root} is. */
  public record Root(@Nullable Object target) {}

  private final Method method;
  private final String text;
  private final List<Expression> parts;
  private final StandardEvaluationContext shared;
  private final Map<String, Integer> variables = new HashMap<>();
  private final Map<Expression, Integer> bareArguments = new HashMap<>();

  /** {@code text} has had its placeholders resolved. */
  NameTemplate(
      Method method,
      Class<?> type,
      String text,
      BeanFactory beans,
      StandardEvaluationContext shared) {
    this.method = method;
    this.shared = shared;
    this.text = text;
    if (text.isBlank()) {
      throw new InvalidLockException(method, "a name is empty", "Give the lock a name.");
    }
    try {
      Expression whole = PARSER.parseExpression(text, ParserContext.TEMPLATE_EXPRESSION);
      parts =
          whole instanceof CompositeStringExpression composite
              ? List.of(composite.getExpressions())
              : List.of(whole);
    } catch (ParseException | EvaluationException e) {
      throw invalid(
          "does not parse: " + e.getSimpleMessage(),
          "Write an argument as #{#name} and a property as ${name}.");
    }
    Map<String, Integer> parameters = parameters(method);
    int literalLength = 0;
    for (Expression part : parts) {
      if (part instanceof SpelExpression expression) {
        variables.putAll(
            new ExpressionCheck(expression, method, type, parameters, beans, this::invalid).run());
        if (expression.getAST() instanceof VariableReference variable) {
          Integer position = variables.get(variable.toStringAST().substring(1));
          if (position != null) {
            bareArguments.put(part, position);
          }
        }
      } else {
        checkLiteral(part.getExpressionString(), parameters);
        literalLength += part.getExpressionString().length();
      }
    }
    if (literalLength > Names.MAX_LENGTH) {
      throw new InvalidLockException(
          method, "a name is longer than " + Names.MAX_LENGTH + " characters", "Shorten it.");
    }
  }

  public String text() {
    return text;
  }

  /** Its text with each expression as a bare marker. Templates of one shape can give one name. */
  public String shape() {
    return parts.stream()
        .map(part -> part instanceof LiteralExpression ? part.getExpressionString() : "#{}")
        .collect(Collectors.joining());
  }

  /** The variables that it uses, with their parameters' positions. */
  public Map<String, Integer> variables() {
    return variables;
  }

  private static Map<String, Integer> parameters(Method method) {
    Map<String, Integer> parameters = new LinkedHashMap<>();
    for (int i = 0; i < method.getParameterCount(); i++) {
      parameters.put("p" + i, i);
      parameters.put("a" + i, i);
    }
    @Nullable String[] names = PARAMETERS.getParameterNames(method);
    for (int i = 0; names != null && i < names.length; i++) {
      parameters.put(String.valueOf(names[i]), i);
    }
    return parameters;
  }

  private void checkLiteral(String literal, Map<String, Integer> parameters) {
    for (Matcher stray = STRAY_VARIABLE.matcher(literal); stray.find(); ) {
      String name = stray.group(1) != null ? stray.group(1) : stray.group(2);
      if (stray.group(1) != null || parameters.containsKey(name)) {
        throw invalid(
            "has " + stray.group() + " as plain text, so every call would take the same lock",
            "Write #{#"
                + name
                + "} for the argument, or #{'"
                + stray.group()
                + "'} if the text is meant.");
      }
    }
  }

  private InvalidLockException invalid(String problem, String fix) {
    return new InvalidLockException(method, "the name " + Names.quote(text) + " " + problem, fix);
  }

  /** Adds this call's names. What an argument yields is only ever appended, never parsed. */
  void evaluate(
      @Nullable Object target, @Nullable Object[] arguments, List<LockRequest.Name> into) {
    List<String> names = List.of("");
    for (Expression part : parts) {
      List<String> values =
          part instanceof LiteralExpression
              ? List.of(part.getExpressionString())
              : values(part, target, arguments);
      if (names.size() == 1 && values.size() == 1) {
        names = List.of(names.get(0).concat(values.get(0)));
      } else {
        LockRequest.checkCount((long) names.size() * values.size());
        names = names.stream().flatMap(head -> values.stream().map(head::concat)).toList();
      }
    }
    for (String name : names) {
      into.add(new LockRequest.Name(name, text));
    }
  }

  private List<String> values(
      Expression part, @Nullable Object target, @Nullable Object[] arguments) {
    // Most parts are a bare argument, which is not worth building a context for.
    Integer position = bareArguments.get(part);
    try {
      return NameParts.of(
          position != null ? arguments[position] : part.getValue(context(target, arguments)));
    } catch (EvaluationException | IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "No lock name for "
              + InvalidLockException.describe(method)
              + ": #{"
              + part.getExpressionString()
              + "} "
              + (e instanceof EvaluationException ? "failed: " + describe(e) : e.getMessage()),
          e);
    }
  }

  /** Spring's message does not say why a getter failed, or why an argument was refused. */
  private static String describe(RuntimeException failure) {
    Throwable cause = NestedExceptionUtils.getRootCause(failure);
    return Names.quote(failure.getMessage() + (cause == null ? "" : ", because of " + cause));
  }

  private EvaluationContext context(@Nullable Object target, @Nullable Object[] arguments) {
    StandardEvaluationContext context =
        new MethodBasedEvaluationContext(new Root(target), method, arguments, PARAMETERS) {
          /**
           * Uses the positions found at start-up. Spring would look the names up on each call, and
           * would give the second argument for a first parameter that is named {@code p1}.
           */
          @Override
          protected void lazyLoadArguments() {
            variables.forEach((name, position) -> setVariable(name, arguments[position]));
          }
        };
    shared.applyDelegatesTo(context);
    context.setBeanResolver(shared.getBeanResolver());
    return context;
  }
}
