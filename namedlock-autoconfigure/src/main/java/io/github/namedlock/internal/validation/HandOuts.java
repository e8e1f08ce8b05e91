package io.github.namedlock.internal.validation;

import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.Supertypes;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.EventObject;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.springframework.asm.Type;
import org.springframework.core.KotlinDetector;
import org.springframework.util.ClassUtils;

/**
 * Refuses a bean that hands out {@code this}, where the receiver could call a locked method on it
 * and so pass the proxy by. The type as which it is handed out decides that. An {@code Object} can
 * be cast back, as a collection's element is, unless it goes somewhere that is known not to.
 */
final class HandOuts {

  /** What prints, compares or watches an object or has it as a key, and what compilers call. */
  private static final Pattern HARMLESS_CLASS =
      Pattern.compile(
          "java/lang/(String.*|System|Thread|Class|invoke/.*)|java/io/Print.*|java/util/Objects"
              + "|java/util/concurrent/(locks/LockSupport|atomic/.*FieldUpdater)"
              + "|java/beans/PropertyChangeSupport|.*/TransactionSynchronizationManager"
              + "|org/slf4j/.*|.*/(logging|log4j)/.*|io/micrometer/.*"
              + "|kotlin/(coroutines/)?jvm/internal/.*|org/aspectj/.*|.*\\$AjcClosure\\d+");

  /** A Kotlin property's delegate, and whatever makes a logger. */
  private static final Pattern HARMLESS_DESCRIPTOR =
      Pattern.compile(".*Lkotlin/reflect/KProperty;.*|.*Log(ger)?;");

  private static final Set<String> HARMLESS_METHODS = Set.of("toString", "equals", "hashCode");

  private HandOuts() {}

  static void check(
      BeanCode code, BeanCode.UseOfThis found, Class<?> type, Map<Method, LockedMethod> locked) {
    for (Type handedAs : typesHandedOutAs(code, found)) {
      Type element = handedAs.getSort() == Type.ARRAY ? handedAs.getElementType() : handedAs;
      Class<?> declared = code.beanType(element.getInternalName());
      // A library's base class means no more of the object than it has itself.
      Class<?> writtenIn = found.body().type();
      Class<?> visible =
          declared != null
              ? declared
              : Supertypes.isFromLibrary(writtenIn, type) ? writtenIn : type;
      locked.forEach(
          (declaration, method) -> {
            if (declaration.getDeclaringClass().isAssignableFrom(visible)
                && !Modifier.isPrivate(declaration.getModifiers())
                && !Modifier.isStatic(declaration.getModifiers())
                && Bypass.needsProxy(method)
                && (declared != null || !isHarmless(found))) {
              throw Bypass.refusal(
                  method,
                  found.entry().describe()
                      + " "
                      + describe(found.use())
                      + ", from where it can be called",
                  "Hand out the bean in place of this: inject it into itself with @Lazy, or have"
                      + " another bean hand it out.");
            }
          });
    }
  }

  private static List<Type> typesHandedOutAs(BeanCode code, BeanCode.UseOfThis found) {
    Use use = found.use();
    return switch (use.kind()) {
      case FIELD_ACCESS -> List.of();
      case STORE -> List.of(Type.getType(use.descriptor()));
      // The proxy swaps itself in for a this that one of the bean's methods returns.
      case RETURN ->
          found.body().isInInnerClass() || found.body().name().contains("lambda$")
              ? List.of(Type.getType(use.descriptor()))
              : List.of();
      case INSTANCE_CALL, STATIC_CALL -> {
        List<Type> parameters = parametersGivenThis(use);
        // An inner class's own code has been read, and it gets its enclosing instance this way. In
        // Kotlin it may get the same as its receiver.
        boolean inner = use.name().equals("<init>") && code.isInnerClass(use.owner());
        boolean kotlin = KotlinDetector.isKotlinType(found.body().type());
        yield parameters.stream().skip(!inner ? 0 : kotlin ? parameters.size() : 1).toList();
      }
    };
  }

  private static List<Type> parametersGivenThis(Use call) {
    List<Type> given = new ArrayList<>();
    int slot = call.kind() == Use.Kind.INSTANCE_CALL ? 1 : 0;
    for (Type parameter : Type.getArgumentTypes(call.descriptor())) {
      if (call.originOf(slot) == Use.THIS) {
        given.add(parameter);
      }
      slot += parameter.getSize();
    }
    return given;
  }

  private static boolean isHarmless(BeanCode.UseOfThis found) {
    Use use = found.use();
    return HARMLESS_METHODS.contains(found.entry().name())
        || (use.isCall()
            && (HARMLESS_METHODS.contains(use.name())
                || use.name().startsWith("ajc$")
                || HARMLESS_CLASS.matcher(use.owner()).matches()
                || HARMLESS_DESCRIPTOR.matcher(use.descriptor()).matches()
                || isEvent(use.owner(), found.body().type().getClassLoader())));
  }

  /** By custom, an event's source is {@code this}. */
  private static boolean isEvent(String owner, ClassLoader loader) {
    String name = owner.replace('/', '.');
    return ClassUtils.isPresent(name, loader)
        && EventObject.class.isAssignableFrom(ClassUtils.resolveClassName(name, loader));
  }

  private static String describe(Use use) {
    String owner = use.owner().substring(use.owner().lastIndexOf('/') + 1);
    return switch (use.kind()) {
      case STORE -> "stores this in " + use.name();
      case RETURN -> "makes a function that returns this";
      default ->
          "hands this to "
              + (use.name().equals("<init>") ? "a new " + owner : owner + "." + use.name());
    };
  }
}
