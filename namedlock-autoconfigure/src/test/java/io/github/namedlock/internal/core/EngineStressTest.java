package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.Tap;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The queues and the batching against a model: a name has one holder at a time, and the server
 * agrees who. Statements fail at random half-way, and callers time out and are cancelled.
 */
class EngineStressTest extends EngineTest {

  private static final List<String> NAMES = IntStream.range(0, 6).mapToObj(i -> "n" + i).toList();

  private final Map<String, LockScope> model = new ConcurrentHashMap<>();
  private final AtomicInteger entered = new AtomicInteger();
  private final AtomicInteger failedStatements = new AtomicInteger();

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void holdersNeverOverlapAndNothingIsLeftBehind(long seed) throws Exception {
    Random faults = new Random(seed);
    List<LockEngine> nodes = List.of(node(() -> failing(faults)), node(() -> failing(faults)));
    ExecutorService callers = Executors.newFixedThreadPool(8);
    List<Callable<Object>> work =
        IntStream.range(0, 8)
            .mapToObj(
                i ->
                    Executors.callable(
                        () -> callOften(nodes.get(i % 2), new Random(seed * 100 + i))))
            .toList();

    for (Future<Object> caller : callers.invokeAll(work, 60, SECONDS)) {
      caller.get();
    }
    callers.shutdown();

    assertThat(entered.get()).isGreaterThan(500);
    assertThat(failedStatements.get()).isGreaterThan(20);
    await()
        .untilAsserted(
            () -> {
              assertThat(nodes).allMatch(node -> node.snapshot().isEmpty());
              assertThat(NAMES).allMatch(name -> holder(name) == 0);
            });
  }

  private void callOften(LockEngine node, Random random) {
    for (int i = 0; i < 400; i++) {
      List<String> names =
          random
              .ints(1 + random.nextInt(3), 0, NAMES.size())
              .distinct()
              .mapToObj(NAMES::get)
              .toList();
      Duration timeout = Duration.ofMillis(List.of(0, 1, 5, 30_000).get(random.nextInt(4)));
      LockRequest request = request(timeout, names.toArray(String[]::new));
      CompletableFuture<?> cancel =
          random.nextInt(4) == 0
              ? CompletableFuture.completedFuture(null)
              : new CompletableFuture<>();
      Call call = random.nextBoolean() ? call(node, request) : later(node, request, cancel).join();
      LockScope scope = call.scope();
      if (call.refused() != null) {
        assertThat(call.refused().wasBusy() && timeout.toSeconds() > 0)
            .as("a patient caller starved")
            .isFalse();
        continue;
      }
      entered.incrementAndGet();
      names.forEach(name -> assertThat(model.put(name, scope)).isNull());
      assertThat(scope.holds())
          .hasSameSizeAs(names)
          .allMatch(hold -> holder(hold.name().onServer()) == hold.serverLock().session().id());
      LockSupport.parkNanos(random.nextInt(50_000));
      names.forEach(name -> assertThat(model.remove(name)).isSameAs(scope));
      scope.close(random.nextBoolean());
      scope.releases().join();
      assertThat(scope.loss()).isNull();
    }
  }

  /** The server never fails twice in a row, which would rightly end the session. */
  private Tap failing(Random random) {
    AtomicBoolean justFailed = new AtomicBoolean(true);
    return (commands, real) -> {
      if (justFailed.getAndSet(false) || random.nextInt(30) != 0) {
        real.accept(commands);
        return;
      }
      real.accept(commands.subList(0, random.nextInt(commands.size() + 1)));
      justFailed.set(true);
      failedStatements.incrementAndGet();
      if (random.nextInt(8) == 0) {
        throw new OutOfMemoryError("injected");
      }
      throw new SessionFailure(SessionFailure.Kind.STATEMENT, "injected");
    };
  }
}
