package io.github.namedlock.weaving;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.internal.method.SeenByAgent;
import io.github.namedlock.support.ServerTest;
import org.junit.jupiter.api.Test;
import org.springframework.transaction.annotation.Transactional;

/** Run by {@link WeavingTest} under an agent that weaves Spring's aspects, and not the lock's. */
class WovenWithoutAspectChecks extends ServerTest {

  static class Marked {
    @Transactional
    @MysqlNamedLock("a")
    final void work() {}
  }

  @Test
  void aMethodThatTheAgentHasOnlyMarkedIsNotTakenForWoven() throws Exception {
    assertThat(Marked.class.getDeclaredMethod("work").isAnnotationPresent(SeenByAgent.class))
        .isTrue();

    assertThatThrownBy(app(Marked.class)::start).rootCause().hasMessageContaining("final method");
  }
}
