package io.github.namedlock.internal.method;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * A key, or an object inside one. It is taken apart without running any code that the key's {@code
 * toString()} has not run, so that nothing is loaded lazily.
 *
 * @param field the nearest field on the way here from the key, if there is one
 * @param printed whether the key's text is known to have been made from this object's
 */
record KeyPart(Object value, @Nullable Field field, boolean printed) {
  private static final Set<Class<?>> PLAIN_CLASSES =
      Set.of(String.class, UUID.class, BigInteger.class, BigDecimal.class);

  /** A record can contain its own type, so the look at nested records has to end somewhere. */
  private static final int NESTED_RECORDS = 4;

  private static final ClassValue<Boolean> PLAIN =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return isPlainType(type, NESTED_RECORDS);
        }
      };

  private static final ClassValue<List<Field>> FIELDS =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          return readableFields(type);
        }
      };

  /** Whether its class alone shows that equal values have one text. */
  static boolean isPlain(@Nullable Object value) {
    return value == null || PLAIN.get(value.getClass());
  }

  private static boolean isPlainType(Class<?> type, int depth) {
    if (type.isRecord()) {
      return depth > 0
          && FIELDS.get(type).stream().allMatch(field -> isPlainType(field.getType(), depth - 1));
    }
    return ClassUtils.isPrimitiveOrWrapper(type)
        || PLAIN_CLASSES.contains(type)
        || Enum.class.isAssignableFrom(type)
        || (!type.isArray() && type.getPackageName().equals("java.time"));
  }

  private static List<Field> readableFields(Class<?> type) {
    List<Field> fields = new ArrayList<>();
    try {
      for (Class<?> base = type; base != null && !isFromJdk(base); base = base.getSuperclass()) {
        for (Field field : base.getDeclaredFields()) {
          if (!Modifier.isStatic(field.getModifiers()) && field.trySetAccessible()) {
            fields.add(field);
          }
        }
      }
    } catch (LinkageError fieldOfMissingClass) {
      // A library's class can have a field whose type is an optional dependency.
    }
    return List.copyOf(fields);
  }

  private static boolean isFromJdk(Class<?> type) {
    return type.getName().startsWith("java.");
  }

  /** Whether it is a wrapper such as an unmodifiable set, which hides what kind it wraps. */
  boolean isView() {
    return value.getClass().getNestHost() == Collections.class;
  }

  /** A collection from outside the JDK may load its elements on first use, and so may a view. */
  boolean isSafeToIterate() {
    return printed || (isFromJdk(value.getClass()) && !isView());
  }

  /** Whether this set's or map's {@code toString()} calls none that could load an entity. */
  boolean isSafeToPrint() {
    return printed || elements(Integer.MAX_VALUE).allMatch(KeyPart::isPlain);
  }

  /** What is directly inside it, other than plain values. */
  List<KeyPart> parts(String text) {
    List<KeyPart> parts = new ArrayList<>();
    // A text cannot show more elements than it has characters.
    elements(text.length())
        .filter(element -> !isPlain(element))
        .forEach(element -> parts.add(new KeyPart(element, field, printed)));
    for (Field inner : FIELDS.get(value.getClass())) {
      Object content = ReflectionUtils.getField(inner, value);
      if (content != null && !isPlain(content) && mayBeShown(inner, text)) {
        parts.add(new KeyPart(content, inner, isListed(inner, text)));
      }
    }
    if (Proxy.isProxyClass(value.getClass())) {
      parts.add(new KeyPart(Proxy.getInvocationHandler(value), field, false));
    }
    return parts;
  }

  /** A lazy association keeps its whole session in a transient field, which is slow to search. */
  private static boolean mayBeShown(Field field, String text) {
    return !Modifier.isTransient(field.getModifiers()) || text.contains(field.getName() + "=");
  }

  /** Records, Lombok, Kotlin and IDEs all print a field that has elements as {@code name=[…]}. */
  private static boolean isListed(Field field, String text) {
    String label = field.getName() + "=";
    return text.contains(label)
        && Stream.of("[", "{", "Optional[").anyMatch(start -> text.contains(label + start));
  }

  private Stream<?> elements(int most) {
    if (value instanceof Object[] array) {
      return Arrays.stream(array).limit(most);
    }
    if (!isSafeToIterate()) {
      return Stream.empty();
    }
    if (value instanceof Optional<?> optional) {
      return optional.stream();
    }
    if (value instanceof Map.Entry<?, ?> entry) {
      return Stream.of(entry.getKey(), entry.getValue());
    }
    if (value instanceof Map<?, ?> map) {
      return Stream.concat(map.keySet().stream().limit(most), map.values().stream().limit(most));
    }
    return value instanceof Collection<?> all ? all.stream().limit(most) : Stream.empty();
  }
}
