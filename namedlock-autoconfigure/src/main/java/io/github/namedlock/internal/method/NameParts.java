package io.github.namedlock.internal.method;

import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.server.Names;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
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
    if (value instanceof byte[] || value instanceof char[]) {
      throw new IllegalArgumentException(
          "is a "
              + value.getClass().getSimpleName()
              + ", which would be one lock per element. Turn it into text");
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

  private static String text(@Nullable Object value) {
    if (value instanceof Optional<?> optional) {
      return text(optional.orElse(null));
    }
    if (value == null) {
      throw new IllegalArgumentException("is null, or has a null element");
    }
    if (value instanceof Collection
        || value instanceof Map
        || !HAS_OWN_TEXT.get(value.getClass())) {
      throw new IllegalArgumentException(
          "is a "
              + value.getClass().getName()
              + ", whose toString() is not the same for equal values. Use a property of it, such as"
              + " its id");
    }
    // 1.0 and 1.00 are one account.
    return value instanceof java.math.BigDecimal number
            && Math.abs(number.scale()) < Names.MAX_LENGTH
        ? number.stripTrailingZeros().toPlainString()
        : value.toString();
  }
}
