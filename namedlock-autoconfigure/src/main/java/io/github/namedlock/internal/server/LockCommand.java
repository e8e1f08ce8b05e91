package io.github.namedlock.internal.server;

import org.jspecify.annotations.Nullable;

/**
 * One lock function to evaluate on a session, and its answer. The answer is written by the thread
 * that sends the statement, and read once the request's future has completed.
 */
public final class LockCommand {
  /** The answer to a {@code TAKE} or {@code WAIT} that got the lock. */
  public static final long GRANTED = -1;

  /** What to do, and what the answer means. */
  public enum Kind {
    /** Takes the name if no session has it: {@link #GRANTED}, else the holder's id or 0. */
    TAKE,
    /** Waits for the name: {@link #GRANTED}, or 0 when the time is up. */
    WAIT,
    /** Waits a second for the name and lets it go again: 1 if it got it, else 0. */
    PROBE,
    /** 1 if this session had the name, else 0. */
    RELEASE,
    /** The holder's id, or 0. */
    PEEK,
    /** 1 if no session has the name, else 0. Cheaper for the server than {@code PEEK}. */
    IS_FREE,
    /** 1 if the server accepts writes, else 0. */
    WRITABLE,
    /** Where the session with a given id connected from, as text. */
    ADDRESS
  }

  private final Kind kind;
  private final String name;
  private final long argument;
  private @Nullable String ifHolding;
  private @Nullable String ifFree;
  private long answer;
  private String text = "";

  private LockCommand(Kind kind, String name, long argument) {
    this.kind = kind;
    this.name = name;
    this.argument = argument;
  }

  public static LockCommand take(String name) {
    return new LockCommand(Kind.TAKE, name, 0);
  }

  /** Like {@link #take}, but only looks at the name unless the session has {@code other}. */
  public static LockCommand takeIfHolding(String name, String other) {
    LockCommand command = take(name);
    command.ifHolding = other;
    return command;
  }

  /** Like {@link #take}, but only looks at the name unless {@code other} is free. */
  public static LockCommand takeIfFree(String name, String other) {
    LockCommand command = take(name);
    command.ifFree = other;
    return command;
  }

  /** The name that the session must have for a {@code TAKE} to take its own, if any. */
  public @Nullable String ifHolding() {
    return ifHolding;
  }

  /** The name that must be free for a {@code TAKE} to take its own, if any. */
  public @Nullable String ifFree() {
    return ifFree;
  }

  static LockCommand waitFor(String name, long seconds) {
    return new LockCommand(Kind.WAIT, name, seconds);
  }

  static LockCommand probe(String name) {
    return new LockCommand(Kind.PROBE, name, 1);
  }

  public static LockCommand release(String name) {
    return new LockCommand(Kind.RELEASE, name, 0);
  }

  /**
   * Releases a name that the session is known to have, so that success itself proves the session.
   */
  static LockCommand releaseUsersLock(String name) {
    return new LockCommand(Kind.RELEASE, name, 1);
  }

  public boolean releasesUsersLock() {
    return kind == Kind.RELEASE && argument == 1;
  }

  public static LockCommand peek(String name) {
    return new LockCommand(Kind.PEEK, name, 0);
  }

  static LockCommand isFree(String name) {
    return new LockCommand(Kind.IS_FREE, name, 0);
  }

  static LockCommand writable() {
    return new LockCommand(Kind.WRITABLE, "", 0);
  }

  static LockCommand address(long sessionId) {
    return new LockCommand(Kind.ADDRESS, "", sessionId);
  }

  /** Whether it can leave the session with its name. */
  boolean takes() {
    return kind == Kind.TAKE || kind == Kind.WAIT || kind == Kind.PROBE;
  }

  /** How long it can block on the server. */
  long waitSeconds() {
    return kind == Kind.WAIT || kind == Kind.PROBE ? argument : 0;
  }

  public Kind kind() {
    return kind;
  }

  public String name() {
    return name;
  }

  /** The seconds of a {@code WAIT} or {@code PROBE}, or the session id of an {@code ADDRESS}. */
  public long argument() {
    return argument;
  }

  public long answer() {
    return answer;
  }

  public boolean granted() {
    return answer == GRANTED;
  }

  String text() {
    return text;
  }

  public void setAnswer(long answer) {
    this.answer = answer;
  }

  public void setText(String text) {
    this.text = text;
  }
}
