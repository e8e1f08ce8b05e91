package io.github.namedlock.internal.method;

import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.server.Names;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import org.springframework.util.ObjectUtils;

/** Turns an expression's value into text that is the same on every node, or refuses it. */
final class NameParts {
  private static final ClassValue<Boolean> HAS_OWN_TEXT =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return ClassUtils.getMethod(type, "toString").getDeclaringClass() != Object.class;
        }
      };

  private NameParts() {}

  /** One part, or one for each element of a collection or array. */
  static List<String> of(@Nullable Object value) {
    if (value != null) {
      refuseRawArray(value.getClass());
    }
    Collection<?> elements =
        value instanceof Collection<?> collection
            ? collection
            : ObjectUtils.isArray(value) ? Arrays.asList(ObjectUtils.toObjectArray(value)) : null;
    if (elements == null) {
      return List.of(text(value));
    }
    LockRequest.checkCount(elements.size());
    return elements.stream().map(NameParts::text).toList();
  }

  /** Refuses a declared type if {@link #of} could get no name from any value of it. */
  static void checkType(ResolvableType declared) {
    refuseRawArray(declared.toClass());
    ResolvableType single = declared;
    if (declared.isArray()) {
      single = declared.getComponentType();
    } else if (Collection.class.isAssignableFrom(declared.toClass())) {
      single = declared.asCollection().getGeneric();
    }
    if (single.toClass() == Optional.class) {
      single = single.as(Optional.class).getGeneric();
    }
    Class<?> type = ClassUtils.resolvePrimitiveIfNecessary(single.toClass());
    refuseWithoutText(type, Modifier.isFinal(type.getModifiers()));
    KeyText.checkType(type);
  }

  private static String text(@Nullable Object value) {
    if (value instanceof Optional<?> optional) {
      return text(optional.orElse(null));
    }
    if (value == null) {
      throw new IllegalArgumentException("is null, or has a null element");
    }
    if (!KeyPart.isPlain(value)) {
      refuseWithoutText(value.getClass(), true);
      return KeyText.of(value);
    }
    // 1.0 and 1.00 are one account.
    return value instanceof BigDecimal number && Math.abs(number.scale()) < Names.MAX_LENGTH
        ? number.stripTrailingZeros().toPlainString()
        : value.toString();
  }

  private static void refuseRawArray(Class<?> type) {
    if (type == byte[].class || type == char[].class) {
      throw new IllegalArgumentException(
          "is a "
              + type.getSimpleName()
              + ", which would be one lock per element. Turn it into text");
    }
  }

  /** Unless the type is {@code exact}, a subclass may have the {@code toString()} that it lacks. */
  private static void refuseWithoutText(Class<?> type, boolean exact) {
    if (Collection.class.isAssignableFrom(type)
        || Map.class.isAssignableFrom(type)
        || (exact && !HAS_OWN_TEXT.get(type))) {
      throw new IllegalArgumentException(
          "is a "
              + type.getTypeName()
              + ", whose toString() is not the same for equal values. Use a property of it, such as"
              + " its id");
    }
  }
}
