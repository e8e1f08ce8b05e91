package io.github.namedlock.internal.tx;

import org.springframework.test.context.transaction.TestTransaction;
import org.springframework.util.ClassUtils;

/** What locks need from Spring's test framework. It works without that on the classpath. */
final class SpringTests {
  private static final boolean PRESENT =
      ClassUtils.isPresent(
          "org.springframework.test.context.transaction.TestTransaction",
          SpringTests.class.getClassLoader());

  private SpringTests() {}

  /** Whether the framework has a transaction open for a {@code @Transactional} test. */
  static boolean isTransactionActive() {
    return PRESENT && TestTransaction.isActive();
  }
}
