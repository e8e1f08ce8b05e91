package io.github.namedlock.internal.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Checks users' names, and makes the helper names. Nodes of different versions meet in a rolling
 * deploy, so everything that this class produces is a fixed format.
 */
public final class Names {
  public static final int MAX_LENGTH = 4096;

  static final char PERMIT_SLOT = 'p';
  static final char READER_SLOT = 'r';

  /** Starts every helper name. A user's name with a control character is hashed, so none can. */
  private static final String HELPER = "\u001f";

  /** Looking the algorithm up costs twice as much as hashing a name. */
  private static final ThreadLocal<MessageDigest> SHA_256 = ThreadLocal.withInitial(Names::sha256);

  private Names() {}

  /** Returns the name, unless it cannot be a lock on any server. */
  public static String check(@Nullable String name) {
    if (name == null || name.isEmpty()) {
      throw new IllegalArgumentException(
          "A lock name cannot be " + (name == null ? "null" : "empty"));
    }
    if (name.length() > MAX_LENGTH) {
      throw new IllegalArgumentException(
          "A lock name can have "
              + MAX_LENGTH
              + " characters, but "
              + quote(name.substring(0, 40))
              + "... has "
              + name.length());
    }
    for (int i = 0; i < name.length(); i += Character.charCount(name.codePointAt(i))) {
      if (Character.getType(name.codePointAt(i)) == Character.SURROGATE) {
        throw new IllegalArgumentException(
            "The lock name " + quote(name) + " has half of a surrogate pair at index " + i);
      }
    }
    return name;
  }

  /**
   * The helper name of one kind that belongs to a subject of any length. It is short because every
   * take carries two. Subjects that shared a guard would only wait for each other's commits.
   */
  public static String helper(char kind, String subject) {
    return HELPER + kind + digest(subject, 8);
  }

  /** Whether the name only helps the library. Users work under a slot, so that is a lock. */
  static boolean isHelper(String name) {
    return name.startsWith(HELPER)
        && name.charAt(1) != PERMIT_SLOT
        && name.charAt(1) != READER_SLOT;
  }

  /** A helper name that no other session has ever had. */
  public static String newToken() {
    return helper('t', UUID.randomUUID().toString());
  }

  /** The helper name by which a session says which character its node's name has at a position. */
  static String badge(long sessionId, int position, char character) {
    return HELPER + "n" + sessionId + ":" + position + ":" + (int) character;
  }

  /** The first bytes of its SHA-256, in hexadecimal. */
  public static String digest(String text, int bytes) {
    return HexFormat.of().formatHex(SHA_256.get().digest(text.getBytes(UTF_8)), 0, bytes);
  }

  private static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Text in quotes, with anything that could break or disguise a log line escaped. */
  public static String quote(String text) {
    StringBuilder quoted = new StringBuilder("'");
    for (int c : text.codePoints().toArray()) {
      switch (Character.getType(c)) {
        case Character.CONTROL,
            Character.FORMAT,
            Character.SURROGATE,
            Character.LINE_SEPARATOR,
            Character.PARAGRAPH_SEPARATOR ->
            quoted.append("\\u%04x".formatted(c));
        default -> quoted.appendCodePoint(c);
      }
    }
    return quoted.append('\'').toString();
  }
}
