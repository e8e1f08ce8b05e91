package io.github.namedlock.internal.method;

import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.Buffer;
import java.util.ArrayDeque;
import java.util.Calendar;
import java.util.Collection;
import java.util.Collections;
import java.util.Date;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.Spliterator;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a key whose text could differ for an equal key, on this node or on another. Nothing is
 * converted, because a name that changed would be a second lock during a rolling deploy.
 *
 * <p>A part of a key counts only if the text shows it. So a key may hold anything that its {@code
 * toString()} leaves out, or prints in a way of its own.
 */
public final class KeyText {
  /** Each part that a text shows takes a character. This many more are looked at, to get there. */
  private static final int HIDDEN_PARTS = 256;

  private KeyText() {}

  /**
   * The key's {@code toString()}.
   *
   * @throws IllegalArgumentException with a message that lacks its subject, such as "the key"
   */
  public static String of(Object key) {
    String text = key.toString();
    check(key, text);
    return text;
  }

  /** Checks a text that stands for the whole key. */
  static void check(Object key, String text) {
    if (!KeyPart.isPlain(key)) {
      search(new KeyPart(key, null, true), text);
    }
  }

  /** Checks a text that some method made, and that may or may not show one of its arguments. */
  static void checkArgument(@Nullable Object argument, String text) {
    if (argument != null && !KeyPart.isPlain(argument)) {
      search(new KeyPart(argument, null, false), text);
    }
  }

  /** Refuses a type if no value of it has a text that can be relied on. */
  static void checkType(Class<?> type) {
    String fault = faultOf(type);
    if (fault != null) {
      throw refusal(type, null, fault);
    }
  }

  /** Looks at the nearest parts first, as a key that is an entity can lead to the whole heap. */
  private static void search(KeyPart key, String text) {
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    Queue<KeyPart> parts = new ArrayDeque<>(List.of(key));
    while (!parts.isEmpty() && seen.size() < HIDDEN_PARTS + text.length()) {
      KeyPart part = parts.remove();
      if (seen.add(part.value())) {
        String fault;
        try {
          fault = shownFault(part, text);
          parts.addAll(part.parts(text));
        } catch (RuntimeException notPartOfTheKey) {
          // The key's toString() succeeded, so it did not read this. It can be a cache that another
          // thread is changing.
          continue;
        }
        if (fault != null) {
          throw refusal(part.value().getClass(), part.field(), fault);
        }
      }
    }
  }

  private static @Nullable String shownFault(KeyPart part, String text) {
    Object value = part.value();
    if (showsIdentity(value, text)) {
      return "whose text has a hash code in place of its value. "
          + (value.getClass().isArray()
              ? "Use a List or a String, or write a toString() with Arrays.toString"
              : "Use a property of it, such as its id, or give it a toString() of its value alone");
    }
    if (showsOrder(part, text)) {
      return "whose order is not the same for equal values. Use a TreeSet or a TreeMap";
    }
    String fault = faultOf(value.getClass());
    if (fault == null) {
      return null;
    }
    // An address with no host name prints as /10.0.0.1, and so does a slash and getHostAddress().
    String own = value.toString();
    boolean ambiguous = own.startsWith("/") && !part.printed();
    return text.contains(ambiguous ? "=" + own : own) ? fault : null;
  }

  private static @Nullable String faultOf(Class<?> type) {
    if (Date.class.isAssignableFrom(type) || Calendar.class.isAssignableFrom(type)) {
      String conversion =
          switch (type.getName()) {
            case "java.sql.Date" -> "toLocalDate()";
            case "java.sql.Time" -> "toLocalTime()";
            default -> "toInstant()";
          };
      return "whose text depends on the node's time zone. Use its ." + conversion;
    }
    if (InetAddress.class.isAssignableFrom(type) || type == InetSocketAddress.class) {
      return "whose text depends on whether its host name is known. Use the address's"
          + " .getHostAddress()";
    }
    if (Buffer.class.isAssignableFrom(type) && !CharSequence.class.isAssignableFrom(type)) {
      return "whose text has its position in place of its content. Turn the content into text";
    }
    return null;
  }

  /** Finds the text of {@link Object#toString()}, and that of builders which imitate it. */
  private static boolean showsIdentity(Object value, String text) {
    if (text.indexOf('@') < 0) {
      return false;
    }
    String start = value.getClass().getName() + "@";
    String identity = Integer.toHexString(System.identityHashCode(value));
    // An entity's hashCode() can load it, so that is called only once its class is seen in the
    // text.
    return text.contains(value.getClass().getSimpleName() + "@" + identity)
        || (text.contains(start) && text.contains(start + Integer.toHexString(value.hashCode())));
  }

  private static boolean showsOrder(KeyPart part, String text) {
    Object value = part.value();
    if (!part.isSafeToIterate() || value instanceof EnumSet || value instanceof EnumMap) {
      return false;
    }
    Object members = value instanceof Map<?, ?> map ? map.keySet() : value;
    if (!(members instanceof Set<?> set)
        || set.size() < 2
        || set.size() > text.length()
        || set.spliterator().hasCharacteristics(Spliterator.SORTED)) {
      return false;
    }
    if (part.printed() && part.field() == null && !part.isView()) {
      return true;
    }
    boolean shown = part.isSafeToPrint() && text.contains(value.toString());
    // A hand-written toString() may have sorted it, and a view may hide an EnumSet. Equal sets have
    // only one ascending order, so allowing that order cannot give them two names.
    return shown && ((part.printed() && !part.isView()) || !isAscending(set));
  }

  private static boolean isAscending(Collection<?> members) {
    try {
      return members.stream().sorted().toList().equals(List.copyOf(members));
    } catch (ClassCastException | NullPointerException noNaturalOrder) {
      return false;
    }
  }

  private static IllegalArgumentException refusal(
      Class<?> type, @Nullable Field field, String fault) {
    String place =
        field == null
            ? ""
            : " (in " + field.getDeclaringClass().getSimpleName() + "." + field.getName() + ")";
    return new IllegalArgumentException(
        "would put a " + type.getTypeName() + place + " into the name, " + fault);
  }
}
