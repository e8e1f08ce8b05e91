package io.github.namedlock.internal.server;

import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** Why the server gave no answer. Callers see it as one of the public exceptions. */
public final class SessionFailure extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Decides whether trying again can help. */
  public enum Kind {
    /** A statement failed. The session may well be alive. */
    STATEMENT,
    /** The server found this session's wait in a cycle. */
    DEADLOCK,
    /** The session has ended, and its locks with it. */
    LOST,
    /** No session could be opened just now. */
    UNREACHABLE,
    /** The server or the settings are unfit for locks, or this node has shut down. */
    REFUSED
  }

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

  public static SessionFailure shutDown() {
    return new SessionFailure(Kind.REFUSED, "the application is shutting down");
  }

  /** The failure behind a future's error. */
  public static SessionFailure of(Throwable error) {
    Throwable cause =
        error instanceof CompletionException && error.getCause() != null ? error.getCause() : error;
    return cause instanceof SessionFailure failure
        ? failure
        : new SessionFailure(Kind.STATEMENT, cause.toString(), cause);
  }

  public Kind kind() {
    return kind;
  }

  public String reason() {
    return reason;
  }
}
