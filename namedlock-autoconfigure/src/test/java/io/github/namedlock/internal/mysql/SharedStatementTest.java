package io.github.namedlock.internal.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.namedlock.internal.server.SessionFailure;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class SharedStatementTest {

  private final List<List<String>> sent = new CopyOnWriteArrayList<>();
  private final Semaphore mayEnd = new Semaphore(0);
  private final AtomicInteger workersToLose = new AtomicInteger();
  private final Executor workers =
      work -> {
        if (workersToLose.getAndDecrement() <= 0) {
          new Thread(work).start();
        }
      };
  private final SharedStatement<String, String> shared = new SharedStatement<>(this::send, workers);

  private List<String> send(List<String> questions) {
    sent.add(questions);
    mayEnd.acquireUninterruptibly();
    if (questions.contains("bad")) {
      throw SessionFailure.SHUT_DOWN;
    }
    return questions.stream().map(question -> question + " in " + sent.size()).toList();
  }

  private CompletableFuture<String> ask(String question) {
    return ask(shared, question);
  }

  /** Returns once the caller is blocked. */
  private static CompletableFuture<String> ask(
      SharedStatement<String, String> statement, String question) {
    return CompletableFuture.supplyAsync(
        () -> statement.ask(question),
        work -> {
          Thread caller = new Thread(work);
          caller.start();
          await()
              .pollInterval(Duration.ofMillis(5))
              .until(() -> caller.getState().name().endsWith("WAITING"));
        });
  }

  @Test
  void callersThatComeDuringAStatementShareTheNextAndEachGetsItsOwnAnswer() {
    List<CompletableFuture<String>> answers = List.of(ask("a"), ask("b"), ask("c"));
    mayEnd.release(2);

    assertThat(answers).map(CompletableFuture::join).containsExactly("a in 1", "b in 2", "c in 2");
  }

  @Test
  void theFailureOfACallerThatSentForItselfIsNobodyElses() {
    CompletableFuture<String> failing = ask("bad");
    CompletableFuture<String> next = ask("b");
    mayEnd.release(2);

    assertThatThrownBy(failing::join).cause().isSameAs(SessionFailure.SHUT_DOWN);
    assertThat(next.join()).isEqualTo("b in 2");
  }

  @Test
  void aSharedFailureReachesAllWhoSharedItAndNoLaterCaller() {
    CompletableFuture<String> first = ask("a");
    List<CompletableFuture<String>> sharing = List.of(ask("bad"), ask("c"));
    mayEnd.release(3);

    assertThat(first.join()).isEqualTo("a in 1");
    assertThat(sharing)
        .allSatisfy(
            answer -> assertThatThrownBy(answer::join).cause().isSameAs(SessionFailure.SHUT_DOWN));
    assertThat(shared.ask("d")).isEqualTo("d in 3");
  }

  @Test
  void aWorkerThatCannotEvenReportItsFailureDropsNoCaller() {
    AtomicInteger tries = new AtomicInteger();
    SharedStatement<String, String> troubled =
        new SharedStatement<>(
            questions -> {
              if (tries.incrementAndGet() == 2) {
                // It passes the handler by, as a second Error inside that would.
                SharedStatementTest.<RuntimeException>throwUnchecked(new Exception("expected"));
              }
              return send(questions);
            },
            work -> CompletableFuture.runAsync(work, workers));
    List<CompletableFuture<String>> answers = List.of(ask(troubled, "a"), ask(troubled, "b"));
    mayEnd.release(2);

    assertThat(answers).map(CompletableFuture::join).containsExactly("a in 1", "b in 2");
    assertThat(tries).hasValue(3);
  }

  @SuppressWarnings("unchecked")
  private static <E extends Throwable> void throwUnchecked(Throwable failure) throws E {
    throw (E) failure;
  }

  @Test
  void aCallerWhoseWorkerNeverCameStartsAnother() {
    workersToLose.set(1);
    List<CompletableFuture<String>> answers = List.of(ask("a"), ask("b"));
    mayEnd.release(2);

    assertThat(answers).map(CompletableFuture::join).containsExactly("a in 1", "b in 2");
  }
}
