package io.github.namedlock.internal.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

/** The lease, and the end of a session. */
class LeasedSessionTest extends SessionTest {

  private void tickUntil(BooleanSupplier condition) {
    await()
        .pollInterval(Duration.ofMillis(10))
        .until(
            () -> {
              session.tick(System.nanoTime());
              return condition.getAsBoolean();
            });
  }

  @Test
  void heartbeatsKeepTheLeaseAndSilenceEndsIt() {
    session.discard();
    session = open(Duration.ofMillis(1500));

    tickUntil(() -> session.age().toMillis() > 1500);
    assertThat(session.isValid()).isTrue();
    assertThat(statements)
        .as("one in each sixth of the lease")
        .hasSizeLessThanOrEqualTo(1 + (int) (session.age().toMillis() / 250));

    await().until(() -> !session.isValid());
    assertThat(take("a")).isCompletedExceptionally();
  }

  @Test
  void aSessionThatIsGivenUpStaysOpenUntilItsHoldersHaveStopped() {
    session.await(take("a"));
    session.await(take(Names.helper('j', "a helper name has no holder")));
    session.lose("given up");
    assertThat(session.closeIfNoticeOver(false) || isFree("a")).isFalse();

    assertThat(session.release("a")).isCompletedExceptionally();

    assertThat(session.closeIfNoticeOver(false)).isTrue();
    await().until(() -> session.isClosed() && isFree("a"));
  }

  @Test
  void aHolderThatDoesNotStopKeepsItOpenOnlyForTheNotice() {
    session.await(take("a"));
    long lostAt = System.nanoTime();
    session.lose("given up");

    tickUntil(() -> isFree("a"));
    assertThat(System.nanoTime() - lostAt).isGreaterThanOrEqualTo(Lease.NOTICE_NANOS);
  }

  /** Its locks are gone already, and the node's run markers must be taken back at once. */
  @Test
  void aDeadSessionGivesNoNotice() {
    session.await(take("a"));
    session.connection().close(false);

    assertThat(session.confirm()).isFalse();
    assertThat(session.closeIfNoticeOver(false)).isTrue();
  }

  @Test
  void callersHearOfTheEndEvenIfAStatementHangs() {
    tap = (commands, real) -> goOn.join();
    CompletableFuture<Void> inFlight = take("a");
    session.flush(false);
    await().until(() -> statements.size() == 1);
    CompletableFuture<Void> queued = take("b");

    session.lose("given up");
    session.tick(System.nanoTime());

    assertThat(List.of(inFlight, queued)).allMatch(CompletableFuture::isCompletedExceptionally);
  }
}
