package io.github.namedlock.internal.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Which requests share a statement, and which thread sends and answers. */
class BatcherTest extends SessionTest {

  @Test
  void aLoneRequestIsSentAndAnsweredOnTheCallersThread() {
    CompletableFuture<Thread> answeredOn = take("a").thenApply(done -> Thread.currentThread());
    session.flush(true);

    assertThat(answeredOn).isCompletedWithValue(Thread.currentThread());
  }

  @Test
  void requestsThatArriveDuringAStatementShareTheNextWhichItsCallerDoesNotSend() {
    List<Thread> senders = new CopyOnWriteArrayList<>();
    CompletableFuture<Void> last = new CompletableFuture<>();
    tap =
        (commands, real) -> {
          if (senders.isEmpty()) {
            take("b");
            take("c").thenRun(() -> last.complete(null));
            session.flush(true);
          }
          senders.add(Thread.currentThread());
          real.accept(commands);
        };
    session.await(take("a"));
    last.join();

    assertThat(statements).containsExactly(List.of("a"), List.of("b", "c"));
    assertThat(senders).startsWith(Thread.currentThread()).doesNotHaveDuplicates();
  }

  @Test
  void aStatementHasNoMoreThanTheMostCommands() {
    IntStream.range(0, 1100).forEach(i -> take("single" + i));
    session.call(IntStream.range(0, 2100).mapToObj(i -> LockCommand.take("many" + i)).toList());

    assertThat(statements).extracting(List::size).containsExactly(1000, 100, 1000, 1000, 100);
  }

  @Test
  void aWaitGoesAloneAndNoCallerSendsIt() {
    onlooker.run(List.of(LockCommand.take("busy")));
    LockCommand wait = LockCommand.waitFor("busy", 20);
    session.await(take("before"));
    session.submit(List.of(wait));
    CompletableFuture<Void> after = take("after");

    session.flush(true);
    await().until(() -> statements.size() == 2);
    onlooker.run(List.of(LockCommand.release("busy")));
    after.join();

    assertThat(wait.granted()).isTrue();
    assertThat(statements).containsExactly(List.of("before"), List.of("busy"), List.of("after"));
  }

  @Test
  void statementsGoOnDuringADeliveryAndATickFinishesOneThatIsHeldUp() {
    CompletableFuture<Void> heldUp = new CompletableFuture<>();
    take("first")
        .thenRun(
            () -> {
              heldUp.complete(null);
              goOn.join();
            });
    CompletableFuture<Void> second = take("second");
    threads.execute(() -> session.flush(true));
    heldUp.join();

    session.await(take("third"));
    assertThat(second).isNotDone();
    session.tick(System.nanoTime());
    assertThat(second).isCompleted();
  }

  /** Makes the round trip long, and has the session's own thread answer two callers at once. */
  private CompletableFuture<Void> answerTwoFromAfar() {
    tap =
        (commands, real) -> {
          Futures.sleep(800);
          real.accept(commands);
        };
    take("a");
    return take("b");
  }

  @Test
  void overALongRoundTripTheCallersJustAnsweredShareTheNextStatement() {
    CompletableFuture<Void> back =
        answerTwoFromAfar()
            .thenRunAsync(
                () -> {
                  take("a again");
                  session.flush(true);
                  session.await(take("b again"));
                },
                threads);
    session.flush(false);
    back.join();

    assertThat(statements).containsExactly(List.of("a", "b"), List.of("a again", "b again"));
  }

  @Test
  void callersThatNeverReturnHoldUpNoOtherRequest() {
    CompletableFuture<Void> other = answerTwoFromAfar().thenCompose(answered -> take("other"));
    session.flush(false);
    other.join();

    assertThat(statements).containsExactly(List.of("a", "b"), List.of("other"));
  }
}
