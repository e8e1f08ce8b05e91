package io.github.namedlock.internal.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Which thread sends and which answers, and what a thread that is held up can harm. */
@Timeout(30)
class LeasedSessionTest {
  private final LibraryThreads threads = new LibraryThreads();
  private final InProcessServer server = new InProcessServer();
  private final LeasedSession channel = open(CompletableFuture::completedFuture);
  private final LockConnection onlooker = server.open("");
  private final CompletableFuture<Void> goOn = new CompletableFuture<>();

  @AfterEach
  void close() {
    goOn.complete(null);
    channel.close();
    threads.close();
  }

  private LeasedSession open(Function<LeasedSession, CompletableFuture<?>> onEnd) {
    return new LeasedSession(server.open(""), new Lease(Duration.ofSeconds(3)), threads, onEnd);
  }

  private boolean isFree(String name) {
    LockCommand free = LockCommand.isFree(name);
    onlooker.run(List.of(free));
    return free.answer() == 1;
  }

  private CompletableFuture<Void> take(String name) {
    return channel.submit(List.of(LockCommand.take(name)));
  }

  /** Has the thread that delivers answers wait in a callback. */
  private void holdUpDelivery() {
    CompletableFuture<Void> heldUp = new CompletableFuture<>();
    take("first")
        .thenRun(
            () -> {
              heldUp.complete(null);
              goOn.join();
            });
    threads.execute(() -> channel.flush(true));
    heldUp.join();
  }

  @Test
  void aLoneRequestIsSentAndAnsweredOnTheCallersThread() {
    CompletableFuture<Thread> answeredOn = take("a").thenApply(done -> Thread.currentThread());
    channel.flush(true);
    assertThat(answeredOn).isCompletedWithValue(Thread.currentThread());
  }

  @Test
  void statementsGoOnDuringADeliveryAndAreAnsweredInOrder() {
    holdUpDelivery();
    List<String> answered = new CopyOnWriteArrayList<>();
    for (String name : List.of("a", "b", "c")) {
      take(name).thenRun(() -> answered.add(name));
      channel.flush(false);
      await().until(() -> !isFree(name));
    }
    assertThat(answered).isEmpty();
    goOn.complete(null);
    await().untilAsserted(() -> assertThat(answered).containsExactly("a", "b", "c"));
  }

  @Test
  void heartbeatsDoNotKeepLocksWhoseAnswersCannotBeDelivered() {
    holdUpDelivery();
    CompletableFuture<Void> behind = take("a");
    await()
        .until(
            () -> {
              channel.beat();
              take("other traffic");
              channel.flush(false);
              return behind.isDone();
            });
    assertThat(channel.isValid()).isFalse();
    await().until(() -> isFree("a"));
  }

  @Test
  void theNoticeEndsWhenTheHoldersHaveStopped() {
    LeasedSession slow = open(ended -> goOn);
    slow.lose("given up");
    channel.lose("given up");
    channel.closed().join();
    assertThat(slow.closed()).isNotDone();
  }

  /** Its locks are gone already, and the node's run markers must be taken back at once. */
  @Test
  void aDeadSessionGivesNoNotice() {
    LeasedSession dead = open(ended -> goOn);
    dead.session().close(false);
    assertThat(dead.confirm()).isFalse();
    assertThat(dead.replaceable()).isDone();
  }

  @Test
  void aSessionIsReplacedEvenIfTellingTheHoldersBlocks() {
    LeasedSession blocked = open(ended -> CompletableFuture.completedFuture(goOn.join()));
    blocked.lose("given up");
    await().until(blocked.replaceable()::isDone);
    assertThat(blocked.closed()).isNotDone();
  }

  @Test
  void aCallerDoesNotSendAnotherThreadsWait() {
    onlooker.run(List.of(LockCommand.take("busy")));
    LockCommand wait = LockCommand.waitFor("busy", 20);
    CompletableFuture<Void> answered =
        CompletableFuture.supplyAsync(() -> channel.submit(List.of(wait)), threads).join();
    channel.flush(true);
    onlooker.run(List.of(LockCommand.release("busy")));
    answered.join();
    assertThat(wait.granted()).isTrue();
  }
}
