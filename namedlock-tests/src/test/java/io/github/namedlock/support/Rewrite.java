package io.github.namedlock.support;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.testkit.Relay;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Has a relay change statements by a pattern, to any length. Closing it fails if none matched. */
public final class Rewrite implements AutoCloseable {
  private static final int HEADER = 4;

  private final Pattern pattern;
  private final String replacement;
  private final BooleanSupplier when;
  private final AtomicInteger matches = new AtomicInteger();

  public Rewrite(Relay relay, String pattern, String replacement) {
    this(relay, pattern, replacement, () -> true);
  }

  /** {@code when} is asked about each statement with the pattern. Only a yes counts as a match. */
  public Rewrite(Relay relay, String pattern, String replacement, BooleanSupplier when) {
    this.when = when;
    this.pattern = Pattern.compile(pattern);
    this.replacement = replacement;
    relay.onRequest(this::apply);
  }

  private byte[] apply(byte[] packet) {
    String text = new String(packet, ISO_8859_1);
    Matcher matcher = pattern.matcher(text);
    if (!matcher.find() || !when.getAsBoolean()) {
      return packet;
    }
    matches.incrementAndGet();
    byte[] changed = matcher.replaceFirst(replacement).getBytes(ISO_8859_1);
    // A packet starts with the length of its payload, in three bytes with the lowest first.
    for (int i = 0; i < 3; i++) {
      changed[i] = (byte) ((changed.length - HEADER) >> (8 * i));
    }
    return changed;
  }

  public int matches() {
    return matches.get();
  }

  @Override
  public void close() {
    assertThat(matches()).as("statements that matched %s", pattern).isPositive();
  }
}
