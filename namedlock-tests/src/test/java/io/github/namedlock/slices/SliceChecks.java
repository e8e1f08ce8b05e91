package io.github.namedlock.slices;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.NamedLocks;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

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
  @Autowired JdbcTemplate jdbc;
  @Autowired PlatformTransactionManager manager;
  @MockitoBean Mocked mocked;

  @Test
  void theAnnotationIsActiveAndItsLockLastsForTheTestsTransaction() {
    work.run(locks::assertHeld);
    assertThat(locks.isFree("slice")).isFalse();
  }

  @Test
  void theTestsOwnTransactionMayReadBeforeALockButNoOtherMay() {
    Runnable readThenLock =
        () -> {
          jdbc.queryForList("SELECT * FROM INFORMATION_SCHEMA.TABLES");
          locks.run("after-fixture", locks::assertHeld);
        };
    TransactionTemplate apart = new TransactionTemplate(manager);
    apart.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
    assertThatThrownBy(() -> apart.executeWithoutResult(status -> readThenLock.run()))
        .isInstanceOf(NamedLockStaleReadException.class);
    readThenLock.run();
  }
}
