package io.github.namedlock.internal.method;

import static io.github.namedlock.internal.method.DeclaredMembers.UNKNOWN;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.ResolvableType;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.BeanReference;
import org.springframework.expression.spel.ast.CompoundExpression;
import org.springframework.expression.spel.ast.Indexer;
import org.springframework.expression.spel.ast.InlineMap;
import org.springframework.expression.spel.ast.MethodReference;
import org.springframework.expression.spel.ast.Projection;
import org.springframework.expression.spel.ast.PropertyOrFieldReference;
import org.springframework.expression.spel.ast.Selection;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;

/**
 * Checks at start-up that what one {@code #{…}} refers to exists, by following declared types
 * through it. Where a type is not known, the rest of that chain is left to the call.
 */
final class ExpressionCheck {
  private static final DeclaredMembers MEMBERS = new DeclaredMembers();
  private static final ResolvableType ROOT = ResolvableType.forClass(NameTemplate.Root.class);

  private final SpelExpression expression;
  private final Method method;
  private final ResolvableType targetType;
  private final Map<String, Integer> parameters;
  private final BeanFactory beans;
  private final BiFunction<String, String, InvalidLockException> invalid;
  private final Map<String, Integer> variables = new HashMap<>();

  /** {@code invalid} makes the exception for a problem and its fix. */
  ExpressionCheck(
      SpelExpression expression,
      Method method,
      Class<?> type,
      Map<String, Integer> parameters,
      BeanFactory beans,
      BiFunction<String, String, InvalidLockException> invalid) {
    this.expression = expression;
    this.method = method;
    this.targetType = ResolvableType.forClass(type);
    this.parameters = parameters;
    this.beans = beans;
    this.invalid = invalid;
  }

  /** Returns the variables that the expression uses, with their parameters' positions. */
  Map<String, Integer> run() {
    ResolvableType result = typeOf(expression.getAST(), ROOT, ROOT);
    try {
      NameParts.checkType(result);
    } catch (IllegalArgumentException e) {
      throw invalid.apply(
          "can never be made from #{" + expression.getExpressionString() + "}",
          "That " + e.getMessage() + ".");
    }
    return variables;
  }

  /**
   * Checks a node and returns its type.
   *
   * @param owner what a property or method here is looked up on
   * @param scope the same for a method's arguments: the root, or the element of a projection
   */
  private ResolvableType typeOf(SpelNode node, ResolvableType owner, ResolvableType scope) {
    if (node instanceof CompoundExpression) {
      ResolvableType type = owner;
      for (int i = 0; i < node.getChildCount(); i++) {
        type = typeOf(node.getChild(i), type, scope);
      }
      return type;
    }
    if (node instanceof Projection || node instanceof Selection) {
      return overElements(node, owner);
    }
    for (int i = 0; i < node.getChildCount(); i++) {
      SpelNode child = node.getChild(i);
      // A bare word is a key in #map[word] and in {word: 1}.
      boolean isKey = node instanceof Indexer || (node instanceof InlineMap && i % 2 == 0);
      if (!isKey || !(child instanceof PropertyOrFieldReference)) {
        ResolvableType childOwner =
            node instanceof Indexer ? ROOT : node instanceof MethodReference ? scope : owner;
        typeOf(child, childOwner, scope);
      }
    }
    if (node instanceof VariableReference) {
      return variable(node.toStringAST().substring(1), owner);
    }
    if (node instanceof PropertyOrFieldReference property) {
      return member(node, property.getName(), owner);
    }
    if (node instanceof MethodReference call) {
      return member(node, call.getName(), owner);
    }
    if (node instanceof BeanReference) {
      String name = node.toStringAST().replaceAll("^@|'", "");
      if (!beans.containsBean(name)) {
        throw invalid.apply(
            "uses " + node.toStringAST() + ", and there is no such bean",
            parameters.containsKey(name) ? argumentHint(name) : "Correct the bean's name.");
      }
    }
    return UNKNOWN;
  }

  private ResolvableType overElements(SpelNode node, ResolvableType owner) {
    ResolvableType element =
        owner.isArray() ? owner.getComponentType() : owner.as(Iterable.class).getGeneric();
    if (element.resolve() == null) {
      typeOf(node.getChild(0), UNKNOWN, UNKNOWN);
      return UNKNOWN;
    }
    ResolvableType projected = typeOf(node.getChild(0), element, element);
    String source = node.toStringAST();
    if (source.startsWith("^[") || source.startsWith("$[")) {
      return element;
    }
    // An array gives an array of boxed values, whose class is known only from those values.
    return owner.isArray()
        ? UNKNOWN
        : ResolvableType.forClassWithGenerics(
            List.class, node instanceof Projection ? projected : element);
  }

  private ResolvableType variable(String name, ResolvableType owner) {
    if (name.equals("this")) {
      return owner;
    }
    if (name.equals("root")) {
      return ROOT;
    }
    Integer position = parameters.get(name);
    if (position == null) {
      throw invalid.apply(
          "uses #" + name + ", which is not a parameter",
          (beans.containsBean(name) ? beanHint(name) + " For an argument, use" : "Use")
              + " one of "
              + parameters.keySet()
              + ". Parameter names are known only if the class is compiled with -parameters.");
    }
    variables.put(name, position);
    return DeclaredMembers.resolve(method.getGenericParameterTypes()[position], method, targetType);
  }

  private ResolvableType member(SpelNode node, String name, ResolvableType owner) {
    if (owner.equals(ROOT)) {
      return target(node.toStringAST(), name);
    }
    boolean isCall = node instanceof MethodReference;
    @Nullable ResolvableType type =
        isCall ? MEMBERS.result(owner, name, node.getChildCount()) : MEMBERS.property(owner, name);
    if (type != null) {
      return type;
    }
    // An expression that tests a value's class does so in order to use what a subtype has.
    if (expression.toStringAST().contains(" instanceof ")) {
      return UNKNOWN;
    }
    String problem = "uses " + node.toStringAST() + ", but " + owner.toClass().getTypeName();
    if (isCall) {
      throw invalid.apply(
          problem + " has no public method " + name + " with that number of arguments",
          "Correct the call. If only a subtype has the method, declare that type.");
    }
    throw invalid.apply(
        problem + " has no such property",
        "Use one of "
            + MEMBERS.propertyNames(owner)
            + ", or add a public getter. For a map's key, or a property that only a subtype has,"
            + " write ['"
            + name
            + "'] in place of ."
            + name
            + ".");
  }

  /** Checks a name that nothing stands in front of. The only such name is {@code target}. */
  private ResolvableType target(String source, String name) {
    boolean isStatic = Modifier.isStatic(method.getModifiers());
    if (!name.equals("target")) {
      String fix =
          "Write #"
              + source
              + " for an argument"
              + (isStatic ? "." : ", or target." + source + " for the bean's own.");
      if (parameters.containsKey(source)) {
        fix = argumentHint(source);
      } else if (beans.containsBean(source)) {
        fix = beanHint(source);
      }
      throw invalid.apply("uses " + source + ", which is not defined", fix);
    }
    if (isStatic) {
      throw invalid.apply(
          "uses target, but a static method is not called on an object",
          parameters.containsKey(name)
              ? argumentHint(name)
              : "Use an argument, a bean as @name, or a static member as"
                  + " T(com.example.Type).name.");
    }
    // A bean is never of an abstract class, so its real class is still to be seen.
    return DeclaredMembers.isAbstract(targetType.toClass()) ? UNKNOWN : targetType;
  }

  private static String argumentHint(String name) {
    return "Write #" + name + " for the argument.";
  }

  private static String beanHint(String name) {
    return "Write @" + name + " for the bean of that name.";
  }
}
