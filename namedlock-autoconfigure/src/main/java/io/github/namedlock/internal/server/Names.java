package io.github.namedlock.internal.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.UUID;

/**
 * Turns users' names into the names sent to the server. Nodes of different versions meet in a
 * rolling deploy, so everything that this class produces is a fixed format.
 */
public final class Names {
  public static final int MAX_LENGTH = 4096;

  private static final int SERVER_LENGTH = 64;
  private static final int HEAD_LENGTH = 23;

  /** Starts every helper name. A user's name with a control character is hashed, so none can. */
  private static final String HELPER = "\u001f";

  /** Looking the algorithm up costs twice as much as hashing a name. */
  private static final ThreadLocal<MessageDigest> SHA_256 = ThreadLocal.withInitial(Names::sha256);

  private final String prefix;
  private final char[] folded;

  /**
   * Creates the spelling rules of one server.
   *
   * @param from the characters that the server does not tell from the ones in {@code to}
   */
  public Names(String prefix, String from, String to) {
    this.prefix = prefix;
    folded = new char[from.chars().max().orElse(-1) + 1];
    for (int c = 0; c < folded.length; c++) {
      folded[c] = (char) c;
    }
    for (int i = 0; i < from.length(); i++) {
      folded[from.charAt(i)] = to.charAt(i);
    }
  }

  /** Every character that a server could fold to another case. */
  public static String casedCharacters() {
    StringBuilder cased = new StringBuilder();
    for (char c = 0; c < Character.MAX_VALUE; c++) {
      if (Character.toLowerCase(c) != c || Character.toUpperCase(c) != c) {
        cased.append(c);
      }
    }
    return cased.toString();
  }

  /** Refuses a name that cannot be a lock on any server. */
  public static void check(String name) {
    if (requireNonNull(name, "A lock name cannot be null").isEmpty()) {
      throw new IllegalArgumentException("A lock name cannot be empty");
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
  }

  public String prefix() {
    return prefix;
  }

  /** The lock that a checked name stands for. */
  public LockName of(String name, boolean prefixed) {
    String whole = prefixed ? prefix.concat(name) : name;
    char[] key = whole.toCharArray();
    boolean acceptable = key.length <= SERVER_LENGTH;
    for (int i = 0; i < key.length; i++) {
      acceptable &= isAcceptable(key[i]);
      if (key[i] < folded.length) {
        key[i] = folded[key[i]];
      }
    }
    if (acceptable) {
      return new LockName(whole, new String(key));
    }
    StringBuilder hashed = new StringBuilder();
    for (int i = 0; i < Math.min(key.length, HEAD_LENGTH); i++) {
      hashed.append(isAcceptable(key[i]) ? key[i] : '_');
    }
    String shortened = hashed.append('~').append(digest(new String(key), 20)).toString();
    return new LockName(shortened, shortened);
  }

  private static boolean isAcceptable(char c) {
    return !Character.isISOControl(c) && !Character.isSurrogate(c);
  }

  /**
   * The helper name of one kind that belongs to a subject of any length. It is short because every
   * take carries two. Subjects that shared a guard would only wait for each other's commits.
   */
  public static String helper(char kind, String subject) {
    return HELPER + kind + digest(subject, 8);
  }

  /** A helper name that no other session has ever had. */
  public static String newToken() {
    return helper('t', UUID.randomUUID().toString());
  }

  /** The helper name by which a session says which character its node's name has at a position. */
  static String badge(long sessionId, int position, char character) {
    return HELPER + "n" + sessionId + ":" + position + ":" + (int) character;
  }

  private static String digest(String text, int bytes) {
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
