package io.github.namedlock.slices;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLocks;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.transaction.annotation.Transactional;

/** A user's slice test on H2, as in docs/testing.md. */
@ContextConfiguration(classes = {SliceChecks.Work.class, SliceChecks.Mocked.class})
@TestPropertySource(properties = {"namedlock.mode=in-process", "spring.flyway.enabled=false"})
@DirtiesContext
@Transactional
@Execution(ExecutionMode.SAME_THREAD)
abstract class SliceChecks {

  @AutoConfigurationPackage
  static class Work {
    @MysqlNamedLock("slice")
    public void run(Runnable body) {
      body.run();
    }
  }

  static class Mocked {
    @MysqlNamedLock("mocked")
    public void run() {}
  }

  @Autowired Work work;
  @Autowired NamedLocks locks;
  @MockitoBean Mocked mocked;

  @Test
  void theAnnotationIsActiveAndItsLockLastsForTheTestsTransaction() {
    work.run(locks::assertHeld);
    assertThat(locks.isFree("slice")).isFalse();
  }
}
