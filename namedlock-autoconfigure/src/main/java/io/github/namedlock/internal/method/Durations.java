package io.github.namedlock.internal.method;

import io.github.namedlock.internal.server.Names;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.boot.convert.DurationStyle;

/** Reads durations as people write them, in properties and in the annotation. */
public final class Durations {
  private static final Pattern SECONDS_NUMBER = Pattern.compile("([+-]?\\d+(\\.\\d{1,9})?)s?");

  private Durations() {}

  /** Boot's formats, with a bare number meaning seconds as in {@code GET_LOCK}. */
  public static Duration parse(String text) {
    String compact =
        text.replaceAll("(?U)^\\s+|\\s+$|(?<=\\d)\\s+(?=[a-zA-Z])", "").toLowerCase(Locale.ROOT);
    Matcher seconds = SECONDS_NUMBER.matcher(compact);
    try {
      return DurationStyle.detectAndParse(
          seconds.matches() ? "PT" + seconds.group(1) + "S" : compact.toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          Names.quote(text) + " is not a duration such as 5, 5s, 500ms, 2m or PT1M");
    }
  }
}
