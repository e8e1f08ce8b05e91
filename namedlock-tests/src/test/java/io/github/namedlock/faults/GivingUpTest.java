package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A node that gives up a live session must not free its locks before their holders can stop. */
@Tag("any-boot")
class GivingUpTest extends ServerTest {
  private Relay relay;
  private App node;

  @BeforeEach
  void prepareNode() {
    relay = relay();
    node = app(relay).with("namedlock.lease=3", "spring.lifecycle.timeout-per-shutdown-phase=0s");
  }

  private static void assertWellAfterTheInterrupt(Holder holder, long nanoTime) {
    await(holder.interrupted);
    assertThat(Duration.ofNanos(nanoTime - holder.interruptedAt))
        .isGreaterThan(Duration.ofMillis(100));
  }

  private void assertWarnedInTime(Holder holder, Runnable fault) {
    NamedLocks other = app().with("namedlock.timeout=60").start().locks();
    Task<Long> next = inThread(() -> other.call("a", System::nanoTime));
    outsider.awaitWaiter();
    fault.run();
    assertWellAfterTheInterrupt(holder, next.result());
    assertThat(holder.leave()).isInstanceOf(NamedLockLostException.class);
    relay.set(Relay.Mode.PASS);
  }

  @ParameterizedTest
  @EnumSource(names = {"STALL", "STALL_REQUESTS", "STALL_ANSWERS"})
  void whenItIsCutOff(Relay.Mode cut) {
    assertWarnedInTime(hold(node.start(), "a"), () -> relay.set(cut));
  }

  @Test
  void whenTheLockWasWaitedFor() {
    node.start();
    outsider.take("a");
    Task<Holder> waiter = inThread(() -> hold(node, "a"));
    outsider.awaitWaiter();
    outsider.release("a");
    assertWarnedInTime(waiter.result(), () -> relay.set(Relay.Mode.STALL_ANSWERS));
  }

  /** The driver's own timeout then starts at the same moment as the lease clock. */
  @Test
  void whenItIsCutOffBetweenTwoStatements() {
    NamedLocks locks = node.start().locks();
    assertWarnedInTime(
        hold(node, "a"),
        () -> {
          locks.isFree("b");
          relay.set(Relay.Mode.STALL_ANSWERS);
          inThread(() -> locks.isFree("b"));
        });
  }

  private void failToReleaseAnotherLock() {
    failOn(relay, "RELEASE_LOCK('" + database + ":b')", () -> true);
    assertThatThrownBy(() -> node.locks().run("b", () -> {}))
        .isInstanceOf(NamedLockLostException.class);
  }

  /** With this lease, only the node itself can free the lock of a holder that does not stop. */
  @Test
  void whenAnotherLockCannotBeReleased() {
    assertWarnedInTime(
        hold(node.with("namedlock.lease=1h").start(), "a"), this::failToReleaseAnotherLock);
  }

  /** A new session would be one too many, and would find the old one's names busy. */
  @Test
  void theSessionIsNotReplacedMeanwhile() {
    Holder holder = hold(node.start(), "a");
    failToReleaseAnotherLock();
    assertWellAfterTheInterrupt(holder, node.locks().call("c", System::nanoTime));
  }

  @Test
  void whenItShutsDown() {
    assertWarnedInTime(hold(node.start(), "a"), node::close);
  }

  @Test
  void whenAHolderShutsItDownAndSoInterruptsItself() {
    assertWarnedInTime(
        hold(node.start(), "a"),
        () ->
            assertThatThrownBy(() -> node.locks().run("b", node::close))
                .isInstanceOf(NamedLockLostException.class));
  }
}
