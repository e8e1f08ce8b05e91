package io.github.namedlock.weaving;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.stream.Stream;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the test classes that it is given, and prints a line for each result. */
final class TestRunner implements TestExecutionListener {

  /** Followed by the test's name, a tab, and its failure in Base64, which is empty if it passed. */
  static final String RESULT = "RESULT ";

  public static void main(String[] classes) {
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(Stream.of(classes).map(DiscoverySelectors::selectClass).toList())
                .build(),
            new TestRunner());
    System.exit(0);
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    StringWriter failure = new StringWriter();
    result.getThrowable().ifPresent(error -> error.printStackTrace(new PrintWriter(failure)));
    if (test.isTest() || result.getThrowable().isPresent()) {
      System.out.println(
          RESULT
              + test.getDisplayName()
              + "\t"
              + Base64.getEncoder()
                  .encodeToString(failure.toString().getBytes(StandardCharsets.UTF_8)));
    }
  }
}
