package io.github.namedlock.methods;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.support.ServerTest;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class KotlinTest extends ServerTest {

  @Test
  void aSuspendFunctionHoldsAcrossSuspensionsAndUntilCancelled() {
    SuspendingWork work = app(SuspendingWork.class).start().get(SuspendingWork.class);
    assertThat(Coroutines.call(work, 1, () -> outsider.isFree("k:1")).block())
        .containsExactly(false, false);
    assertThat(outsider.isFree("k:1")).isTrue();
    assertThat(Coroutines.collect(work, () -> outsider.isFree("flow")).block())
        .containsExactly(false, false);

    var endless = Coroutines.endless(work).subscribe();
    eventually(() -> assertThat(outsider.isFree("endless")).isFalse());
    assertThat(Coroutines.endless(work).block()).isEqualTo("skipped");
    endless.dispose();
    eventually(() -> assertThat(outsider.isFree("endless")).isTrue());
  }

  @Test
  void aScheduledSuspendFunctionRunsOnceAcrossNodes() {
    AtomicInteger runs = new AtomicInteger();
    CountDownLatch decided = new CountDownLatch(2);
    NamedLockListener listener =
        new NamedLockListener() {
          @Override
          public void runEnded(RunEvent event) {
            decided.countDown();
          }

          @Override
          public void runSkipped(RunEvent event) {
            decided.countDown();
          }
        };
    for (int i = 0; i < 2; i++) {
      app(SuspendingJob.class)
          .bean("runs", AtomicInteger.class, runs)
          .bean("listener", NamedLockListener.class, listener)
          .start();
    }
    await(decided);
    assertThat(runs).hasValue(1);
  }

  @Test
  void aCallThroughThisFromASuspendFunctionIsRefused() {
    assertThatThrownBy(app(SuspendingSelfCall.class)::start)
        .hasStackTraceContaining("calls it through this");
  }
}
