package io.github.namedlock.internal.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.internal.server.SessionFailure.Kind;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** What becomes of the requests in a statement that fails. */
class BatchTest extends SessionTest {

  /** Runs each statement up to a name, and fails there. */
  private void failAt(LockCommand.Kind kind, String name, Runnable failure) {
    tap =
        (commands, real) -> {
          for (LockCommand command : commands) {
            if (command.kind() == kind && command.name().equals(name)) {
              failure.run();
            }
            real.accept(List.of(command));
          }
        };
  }

  private static void refuse() {
    throw new SessionFailure(Kind.STATEMENT, "refused");
  }

  @Test
  void onlyTheRequestAtFaultFailsAndKeepsNoName() {
    session.await(take("held"));
    session.await(take("leaving"));
    failAt(LockCommand.Kind.TAKE, "bad", BatchTest::refuse);
    LockCommand before = LockCommand.take("before");
    session.submit(List.of(before));
    CompletableFuture<Void> bad =
        session.submit(List.of(LockCommand.take("partner"), LockCommand.take("bad")));
    CompletableFuture<Void> released = session.release("leaving");

    session.await(take("after"));

    assertThat(Futures.failure(bad)).hasMessage("refused");
    assertThat(released).isCompleted();
    assertThat(before.granted() && session.isValid()).isTrue();
    assertThat(List.of("held", "before", "after")).noneMatch(this::isFree).allMatch(session::holds);
    assertThat(List.of("partner", "bad", "leaving"))
        .allMatch(this::isFree)
        .noneMatch(session::holds);
  }

  @Test
  void aHelperNameThatWasHeldBeforeIsNotInDoubt() {
    String helper = Names.helper('j', "job");
    session.await(take(helper));
    failAt(LockCommand.Kind.TAKE, "bad", BatchTest::refuse);

    assertThatThrownBy(
            () -> session.call(List.of(LockCommand.take(helper), LockCommand.take("bad"))))
        .hasMessage("refused");

    assertThat(isFree(helper)).isFalse();
    assertThat(statements).as("a lone request is not sent again").hasSize(3);
  }

  @Test
  void aCleanUpThatTheServerRefusesEndsTheSession() {
    session.await(take("a"));
    failAt(LockCommand.Kind.RELEASE, "a", BatchTest::refuse);

    assertThatThrownBy(() -> session.await(session.release("a"))).hasMessage("refused");
    assertThat(session.isValid()).isFalse();
  }

  @Test
  void anErrorInThisJvmCostsNoLockHoweverOftenItStrikes() {
    session.await(take("held"));
    AtomicInteger errors = new AtomicInteger();
    tap =
        (commands, real) -> {
          real.accept(commands);
          if (errors.incrementAndGet() <= 5) {
            throw new OutOfMemoryError();
          }
        };
    LockCommand take = LockCommand.take("a");

    session.call(List.of(take));

    assertThat(take.granted() && session.isValid()).isTrue();
    assertThat(List.of("held", "a")).noneMatch(this::isFree);
  }

  @Test
  void anErrorThatADriverHasWrappedIsStillThisJvmsAndNothingElseIs() {
    assertThat(SessionFailure.of(new IllegalStateException(new OutOfMemoryError())).kind())
        .isEqualTo(Kind.LOCAL);
    assertThat(SessionFailure.of(new IllegalStateException(new RuntimeException())).kind())
        .isEqualTo(Kind.STATEMENT);
  }

  @Test
  void aCleanUpThatFindsTheServerReadOnlyEndsTheSession() {
    tap =
        (commands, real) -> {
          if (statements.size() == 1) {
            refuse();
          }
          commands.forEach(command -> command.setAnswer(0));
        };

    assertThatThrownBy(() -> session.await(take("a"))).hasMessageContaining("read-only");
  }

  @Test
  void aRequestThatAlwaysEndsInAnErrorFailsAfterItsSecondTry() {
    failAt(
        LockCommand.Kind.TAKE,
        "a",
        () -> {
          throw new StackOverflowError();
        });

    assertThatThrownBy(() -> session.await(take("a"))).hasCauseInstanceOf(StackOverflowError.class);
    assertThat(session.isValid()).isTrue();
    assertThat(statements).hasSize(4);
  }

  @Test
  void errorsThatOutlastTheLeaseEndTheSession() {
    session.discard();
    session = open(Duration.ofMillis(600));
    tap =
        (commands, real) -> {
          throw new OutOfMemoryError();
        };

    assertThatThrownBy(() -> session.await(take("a"))).hasMessageContaining("namedlock.lease");
  }

  @Test
  void aLockThatTheServerDoesNotKnowOfEndsTheSession() {
    session.await(take("a"));
    session.connection().run(List.of(LockCommand.release("a")));

    assertThatThrownBy(() -> session.await(session.release("a")))
        .hasMessageContaining("did not have 'a'");
  }
}
