package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.Logs;
import io.github.namedlock.support.ServerTest;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

/** A HeldLock that the application never closes. It counts log lines, so it runs alone. */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
@Tag("any-boot")
@Tag("slow")
class ForgottenLockTest extends ServerTest {

  private Logs logs;
  private NamedLocks locks;
  private ExecutorService pool;

  @BeforeEach
  void startNode() {
    logs = closeLater(new Logs());
    locks = app().with("spring.lifecycle.timeout-per-shutdown-phase=0s").start().locks();
    pool = Executors.newSingleThreadExecutor();
    closeLater(pool::shutdownNow);
  }

  private HeldLock forgetfulMethod() {
    return locks.acquire("a", LockOptions.defaults().withHoldAtLeast(Duration.ofDays(1)));
  }

  private void assertReportedOnce(String sign) {
    assertThat(logs.lines("WARN Thread"))
        .singleElement()
        .asString()
        .contains("'" + database + ":a'", sign, "ForgottenLockTest.forgetfulMethod");
  }

  @Test
  void theLockOfAThreadThatHasEndedIsFreedWithAWarning() {
    HeldLock lock = inThread(this::forgetfulMethod).result();

    assertThat(outsider.getLock("a", 5)).isOne();

    assertReportedOnce("ended without closing");
    assertThat(lock.isHeld()).isFalse();
    assertThatThrownBy(lock::close)
        .isInstanceOf(NamedLockLostException.class)
        .hasMessageContaining("the thread that took it ended");
    outsider.release("a");
    locks.run("a", locks::assertHeld);
  }

  @Test
  void aPooledThreadThatKeepsOneBetweenTasksIsReportedAndKeepsIt() throws Exception {
    HeldLock lock = pool.submit(this::forgetfulMethod).get();
    pool.submit(() -> locks.run("a", locks::assertHeld)).get();

    eventually(() -> assertReportedOnce("the task that took it has ended"));
    assertThat(lock.isHeld() && !outsider.isFree("a")).isTrue();
  }

  @Test
  void aThreadThatIsNeverIdleIsReportedOnceTheHandleIsGarbage() {
    CountDownLatch end = latch();
    closeLater(end::countDown);
    pool.execute(
        () -> {
          forgetfulMethod();
          await(end);
        });

    eventually(
        () -> {
          System.gc();
          assertReportedOnce("nothing refers to its HeldLock");
        });
    assertThat(outsider.isFree("a")).isFalse();
  }

  @Test
  void aLongHoldAndAQuickHandOverAreNotReported() throws Exception {
    inThread(() -> locks.acquire("handed over")).result().close();
    pool.submit(
            () -> {
              try (HeldLock lock = locks.acquire("a")) {
                System.gc();
                return latch().await(2500, MILLISECONDS) || lock.isHeld();
              }
            })
        .get();

    assertThat(logs.lines("WARN")).isEmpty();
  }
}
