package io.github.namedlock.internal.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LibraryThreadsTest {

  @Test
  void theUrgentTaskFollowsEachTaskThatThrowsAndWaitsForNoLaterOne() throws Exception {
    BlockingQueue<String> order = new LinkedBlockingQueue<>();
    try (LibraryThreads troubled = new LibraryThreads()) {
      troubled.onTick(now -> order.add("later"));
      troubled.onTick(
          now -> {
            throw new OutOfMemoryError("expected");
          });
      troubled.onTrouble(() -> order.add("urgent"));
      troubled.startTimer();

      assertThat(List.of(order.take(), order.take())).containsExactly("urgent", "later");
    }
  }

  @Test
  void aTaskThatThrowsStopsNeitherTheTimerNorTheOtherTasks() {
    AtomicInteger ticks = new AtomicInteger();
    try (LibraryThreads threads = new LibraryThreads()) {
      threads.onTick(now -> ticks.incrementAndGet());
      threads.onTick(
          now -> {
            throw new OutOfMemoryError();
          });
      threads.startTimer();

      await().until(() -> ticks.get() > 2);
    }
  }

  @Test
  void workThatBlocksForGoodCostsThoseWhoHandItInNothing() {
    CompletableFuture<Void> blocked = new CompletableFuture<>();
    CompletableFuture<Void> goOn = new CompletableFuture<>();
    AtomicInteger done = new AtomicInteger();
    SerialExecutor serial = new SerialExecutor(Thread::new);
    serial.offer(
        () -> {
          blocked.complete(null);
          goOn.join();
        });
    blocked.join();

    long accepted =
        IntStream.range(0, 2 * SerialExecutor.BACKLOG)
            .filter(i -> serial.offer(done::incrementAndGet))
            .count();
    goOn.complete(null);

    assertThat(accepted).isEqualTo(SerialExecutor.BACKLOG);
    await().until(() -> done.get() == accepted);
    serial.close();
  }

  @Test
  void aThreadThatIsNearlyOutOfStackHasNoRoom() {
    int[] framesWithoutRoom = {0};
    countOnTheWayUp(framesWithoutRoom);

    assertThat(framesWithoutRoom[0]).isGreaterThan(20);
    assertThat(StackRoom.exists()).isTrue();
  }

  /** Returns whether there was room further down. */
  @SuppressWarnings("InfiniteRecursion")
  private static boolean countOnTheWayUp(int[] framesWithoutRoom) {
    try {
      if (countOnTheWayUp(framesWithoutRoom) || StackRoom.exists()) {
        return true;
      }
    } catch (StackOverflowError bottom) {
      return false;
    }
    framesWithoutRoom[0]++;
    return false;
  }
}
