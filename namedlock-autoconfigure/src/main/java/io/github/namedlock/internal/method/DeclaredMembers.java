package io.github.namedlock.internal.method;

import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.expression.spel.support.ReflectivePropertyAccessor;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * The properties and methods that an expression will find on a declared type. It extends Spring's
 * accessor in order to find properties by the very rules that a call will use.
 */
final class DeclaredMembers extends ReflectivePropertyAccessor {
  /** Stands for a type that says nothing about its values. */
  static final ResolvableType UNKNOWN = ResolvableType.forClass(Object.class);

  /** The property's type, or null if the owner has no such property. */
  @Nullable ResolvableType property(ResolvableType owner, String name) {
    if (owner.isArray() && name.equals("length")) {
      return ResolvableType.forClass(int.class);
    }
    for (Class<?> type : withObject(owner)) {
      Method getter = findGetterForProperty(name, type, false);
      if (getter != null) {
        return resolve(getter.getGenericReturnType(), getter, owner);
      }
      Field field = findField(name, type, false);
      if (field != null) {
        return resolve(field.getGenericType(), field, owner);
      }
    }
    // A sealed type is usually used for what its few subtypes have in common.
    Class<?> type = owner.toClass();
    boolean inSubtype =
        type.isSealed()
            && Stream.of(type.getPermittedSubclasses())
                .anyMatch(subtype -> property(ResolvableType.forClass(subtype), name) != null);
    return inSubtype || saysLittle(owner) ? UNKNOWN : null;
  }

  /** The type of a call's result, or null if the owner is a concrete class with no such method. */
  @Nullable ResolvableType result(ResolvableType owner, String name, int arguments) {
    List<ResolvableType> results =
        methods(owner)
            .filter(method -> method.getName().equals(name) && accepts(method, arguments))
            .map(method -> resolve(method.getGenericReturnType(), method, owner))
            .toList();
    if (results.isEmpty()) {
      return isAbstract(owner.toClass()) || saysLittle(owner) ? UNKNOWN : null;
    }
    // Spring chooses between overloads by the arguments' values. A covariant override is listed
    // together with the method that it overrides.
    List<String> distinct = results.stream().map(ResolvableType::toString).distinct().toList();
    return distinct.size() == 1 ? results.get(0) : UNKNOWN;
  }

  /** The names to suggest in place of a property that does not exist. */
  List<String> propertyNames(ResolvableType owner) {
    Stream<String> getters =
        methods(owner)
            .filter(method -> method.getParameterCount() == 0 && isOfInstance(method))
            .filter(method -> method.getReturnType() != void.class)
            .map(method -> method.getName().replaceFirst("^(get|is)(?=\\p{Lu})", ""))
            .map(StringUtils::uncapitalizeAsProperty);
    Stream<String> fields =
        Stream.of(owner.toClass().getFields())
            .filter(DeclaredMembers::isOfInstance)
            .map(Field::getName);
    return Stream.concat(getters, fields)
        .filter(name -> findGetterForProperty(name, Object.class, false) == null)
        .distinct()
        .sorted()
        .toList();
  }

  /** A type in a member's signature, with the type arguments that the owner gives it. */
  static ResolvableType resolve(Type type, Member member, ResolvableType owner) {
    // Spring matches type variables by name, and a method's own can be named like its class's.
    boolean generic = member instanceof Method method && method.getTypeParameters().length > 0;
    return generic
        ? ResolvableType.forType(type)
        : ResolvableType.forType(type, owner.as(member.getDeclaringClass()));
  }

  static boolean isAbstract(Class<?> type) {
    return !type.isPrimitive() && !type.isArray() && Modifier.isAbstract(type.getModifiers());
  }

  /**
   * Whether values are expected to have more than the type declares. Spring reads static members
   * through a Class, and from version 7 on it reads the content of an Optional.
   */
  private static boolean saysLittle(ResolvableType owner) {
    Class<?> type = owner.toClass();
    return type == Object.class
        || type == Class.class
        || type == Optional.class
        || Proxy.isProxyClass(type)
        // Spring can say that a type is an unresolved variable only if it is a type argument.
        || ResolvableType.forClassWithGenerics(List.class, owner).hasUnresolvableGenerics();
  }

  private static Stream<Method> methods(ResolvableType owner) {
    return withObject(owner).stream().flatMap(type -> Stream.of(type.getMethods()));
  }

  /** An interface does not list the methods of Object, which all of its values have. */
  private static List<Class<?>> withObject(ResolvableType owner) {
    return List.of(ClassUtils.resolvePrimitiveIfNecessary(owner.toClass()), Object.class);
  }

  private static boolean accepts(Method method, int arguments) {
    return method.isVarArgs()
        ? arguments >= method.getParameterCount() - 1
        : arguments == method.getParameterCount();
  }

  private static boolean isOfInstance(Member member) {
    return !Modifier.isStatic(member.getModifiers());
  }
}
