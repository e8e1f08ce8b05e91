package io.github.namedlock.internal.server;

/**
 * Turns users' names into the names sent to one server. Nodes of different versions meet in a
 * rolling deploy, so this is a fixed format.
 */
public final class Spelling {

  private static final int SERVER_LENGTH = 64;
  private static final int HEAD_LENGTH = 23;

  private final String prefix;
  private final char[] folded;

  /**
   * Creates the spelling rules of one server.
   *
   * @param from the characters that the server does not tell from the ones in {@code to}
   */
  public Spelling(String prefix, String from, String to) {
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
    String shortened = hashed.append('~').append(Names.digest(new String(key), 20)).toString();
    return new LockName(shortened, shortened);
  }

  private static boolean isAcceptable(char c) {
    return !Character.isISOControl(c) && !Character.isSurrogate(c);
  }
}
