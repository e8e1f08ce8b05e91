package io.github.namedlock.autoconfigure;

import io.github.namedlock.internal.method.InvalidLockException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Shows what is wrong with a lock, and the fix, in place of a stack trace. */
final class InvalidLockFailureAnalyzer extends AbstractFailureAnalyzer<InvalidLockException> {
  @Override
  protected FailureAnalysis analyze(Throwable rootFailure, InvalidLockException cause) {
    return new FailureAnalysis(cause.problem(), cause.fix(), cause);
  }
}
