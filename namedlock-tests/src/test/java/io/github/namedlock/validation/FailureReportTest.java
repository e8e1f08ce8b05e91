package io.github.namedlock.validation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.autoconfigure.NamedLockAutoConfiguration;
import io.github.namedlock.internal.method.InvalidLockException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.parallel.Isolated;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** It starts a whole application, which sets logging up again, so it runs alone. */
@Isolated
@ExtendWith(OutputCaptureExtension.class)
@Tag("any-server")
class FailureReportTest {

  @Test
  void bootPrintsTheMethodAndTheFix(CapturedOutput output) {
    SpringApplicationBuilder application =
        new SpringApplicationBuilder(
                StartupValidationTest.CacheableHabit.class, NamedLockAutoConfiguration.class)
            .web(WebApplicationType.NONE);
    assertThatThrownBy(application::run).hasRootCauseInstanceOf(InvalidLockException.class);
    assertThat(output.getAll())
        .containsSubsequence(
            "APPLICATION FAILED TO START",
            "Description:",
            "CacheableHabit.work(int)",
            "Action:",
            "Write #{#id}");
  }
}
