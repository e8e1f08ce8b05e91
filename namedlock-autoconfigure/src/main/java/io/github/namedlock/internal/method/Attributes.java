package io.github.namedlock.internal.method;

import io.github.namedlock.internal.server.Names;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.env.Environment;
import org.springframework.util.PropertyPlaceholderHelper;

/** Reads the attributes of a method's annotations, in which numbers and durations are text. */
record Attributes(Method method, Environment environment) {

  String text(String text) {
    if (!text.contains("${")) {
      return text;
    }
    try {
      // Stray spaces around a property's value would make it another lock on this node alone.
      return new PropertyPlaceholderHelper("${", "}", ":", '\\', false)
          .replacePlaceholders(
              text,
              key -> {
                String value = environment.getProperty(key);
                return value == null ? null : value.strip();
              });
    } catch (IllegalArgumentException e) {
      throw new InvalidLockException(
          method,
          String.valueOf(e.getMessage()),
          "Set that property. For an argument, write #{#name}.");
    }
  }

  /** {@code range} says in words which numbers are valid. */
  int count(String attribute, String text, String range) {
    String resolved = text(text).strip();
    try {
      return Integer.parseInt(resolved);
    } catch (NumberFormatException e) {
      throw new InvalidLockException(
          method,
          "its " + attribute + " " + Names.quote(resolved) + " is not a number " + range,
          "Correct " + attribute + ".");
    }
  }

  /** Null if it is blank. */
  @Nullable Duration duration(String attribute, String text) {
    String resolved = text(text);
    try {
      return resolved.isBlank() ? null : Durations.parse(resolved);
    } catch (IllegalArgumentException e) {
      throw new InvalidLockException(
          method, "its " + attribute + " " + e.getMessage(), "Correct " + attribute + ".");
    }
  }

  /** A duration that cannot be negative, and is zero if it is blank. */
  Duration span(String attribute, String text) {
    Duration span = Objects.requireNonNullElse(duration(attribute, text), Duration.ZERO);
    if (span.isNegative()) {
      throw new InvalidLockException(
          method,
          "its " + attribute + " is negative",
          "Correct " + attribute + ", or leave it out.");
    }
    return span;
  }

  /** Builds options, and turns their objection to a value into one that names the method. */
  <T> T checked(String what, Supplier<T> options) {
    try {
      return options.get();
    } catch (IllegalArgumentException e) {
      throw new InvalidLockException(
          method, String.valueOf(e.getMessage()), "Correct " + what + ", or leave it out.");
    }
  }
}
