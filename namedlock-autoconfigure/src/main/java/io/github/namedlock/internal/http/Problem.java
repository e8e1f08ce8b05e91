package io.github.namedlock.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.server.BackgroundLog;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/**
 * A problem detail (RFC 9457). Its text is fixed, because an exception's message names the lock,
 * which may hold a customer's key, and its holder. The message goes to the log.
 */
enum Problem {
  CONFLICT(HttpStatus.CONFLICT, "Other work is using this resource. Try again later."),
  UNAVAILABLE(HttpStatus.SERVICE_UNAVAILABLE, "The service cannot do this now. Try again later.");

  private static final BackgroundLog log = new BackgroundLog(Problem.class);

  final HttpStatus status;
  private final String detail;

  Problem(HttpStatus status, String detail) {
    this.status = status;
    this.detail = detail;
  }

  /**
   * Null for an exception that is not the library's to answer. One that the application has put
   * around a lock's exception has a meaning of its own, so only a future's wrapper is taken off.
   */
  static @Nullable Problem of(@Nullable Throwable exception) {
    if (exception instanceof CompletionException || exception instanceof ExecutionException) {
      return of(exception.getCause());
    }
    if (exception instanceof NamedLockBusyException
        || exception instanceof NamedLockDeadlockException) {
      return CONFLICT;
    }
    return exception instanceof NamedLockUnavailableException ? UNAVAILABLE : null;
  }

  void log(Throwable exception) {
    log.info("Answered a request with HTTP " + status.value() + ": " + exception.getMessage());
  }

  byte[] json() {
    return "{\"type\":\"about:blank\",\"title\":\"%s\",\"status\":%s,\"detail\":\"%s\"}"
        .formatted(status.getReasonPhrase(), status.value(), detail)
        .getBytes(UTF_8);
  }
}
