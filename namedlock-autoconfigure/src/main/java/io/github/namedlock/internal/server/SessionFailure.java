package io.github.namedlock.internal.server;

import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Why the server gave no answer. Callers see it as one of the public exceptions. It has no stack
 * trace and never changes, so one can be shared.
 */
@SuppressWarnings("StaticAssignmentOfThrowable")
public final class SessionFailure extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Decides whether trying again can help. */
  public enum Kind {
    /** A statement failed. The session may well be alive. */
    STATEMENT,
    /** This JVM threw an {@link Error} in mid-statement. The server is not at fault. */
    LOCAL,
    /** The server found this session's wait in a cycle. */
    DEADLOCK,
    /** The session has ended, and its locks with it. */
    LOST,
    /** No session could be opened just now. */
    UNREACHABLE,
    /** The server or the settings are unfit for locks, or this node has shut down. */
    REFUSED
  }

  public static final SessionFailure SHUT_DOWN =
      new SessionFailure(Kind.REFUSED, "the application is shutting down");

  static final SessionFailure LOCAL_ERROR =
      new SessionFailure(Kind.LOCAL, "this JVM ran out of memory or stack in mid-statement");

  private final Kind kind;
  private final String reason;

  public SessionFailure(Kind kind, String reason, @Nullable Throwable cause) {
    super(reason, cause, false, false);
    this.kind = kind;
    this.reason = reason;
  }

  public SessionFailure(Kind kind, String reason) {
    this(kind, reason, null);
  }

  /** The failure behind whatever was thrown. */
  public static SessionFailure of(Throwable error) {
    Throwable cause =
        error instanceof CompletionException && error.getCause() != null ? error.getCause() : error;
    return cause instanceof SessionFailure failure
        ? failure
        : new SessionFailure(isLocal(cause) ? Kind.LOCAL : Kind.STATEMENT, cause.toString(), cause);
  }

  /** Whether an {@link Error} is behind an exception. Drivers wrap those that they catch. */
  public static boolean isLocal(Throwable error) {
    return error instanceof Error || (error.getCause() != null && isLocal(error.getCause()));
  }

  public Kind kind() {
    return kind;
  }

  public String reason() {
    return reason;
  }
}
