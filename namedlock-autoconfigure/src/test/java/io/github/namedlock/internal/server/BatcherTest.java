package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Over a long round trip, a batch pauses for the callers that were just answered. */
@Timeout(60)
class BatcherTest {

  @Test
  void callersThatNeverReturnHoldUpNobodyAndEachRequestIsSentOnce() {
    List<String> sent = new CopyOnWriteArrayList<>();
    Set<String> expected = ConcurrentHashMap.newKeySet();
    try (LibraryThreads threads = new LibraryThreads()) {
      Batcher distant =
          new Batcher(
              ops -> {
                LockSupport.parkNanos(MILLISECONDS.toNanos(3));
                ops.forEach(op -> sent.add(op.name()));
                return null;
              },
              threads);
      IntConsumer call =
          caller -> {
            // Each stops at another time.
            for (int round = 0; round <= 3 * caller; round++) {
              String name = caller + ":" + round;
              expected.add(name);
              CompletableFuture<Void> answered = distant.submit(List.of(LockCommand.take(name)));
              distant.flush(true);
              answered.join();
              assertThat(sent).contains(name);
            }
          };
      IntStream.range(0, 16)
          .mapToObj(caller -> CompletableFuture.runAsync(() -> call.accept(caller), threads))
          .toList()
          .forEach(CompletableFuture::join);
    }
    assertThat(sent).containsExactlyInAnyOrderElementsOf(expected);
  }
}
