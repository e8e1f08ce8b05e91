package io.github.namedlock.internal.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.namedlock.internal.server.Tap;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The queues and the batching against a model: a name has one holder at a time, and the server
 * agrees who. Statements fail at random half-way, and callers time out and are cancelled.
 */
class EngineStressTest extends StressTest {

  private static final List<String> NAMES = IntStream.range(0, 6).mapToObj(i -> "n" + i).toList();

  private final Map<String, LockScope> model = new ConcurrentHashMap<>();
  private final AtomicInteger entered = new AtomicInteger();
  private final AtomicInteger failedStatements = new AtomicInteger();

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void holdersNeverOverlapAndNothingIsLeftBehind(long seed) throws Exception {
    Random faults = new Random(seed);
    Supplier<Tap> taps = () -> failing(faults, failedStatements);
    List<LockEngine> nodes = List.of(node(taps), node(taps));

    inParallel(8, seed, random -> callOften(nodes, random));

    assertThat(entered.get()).isGreaterThan(500);
    assertThat(failedStatements.get()).isGreaterThan(20);
    await()
        .untilAsserted(
            () -> {
              assertThat(nodes).allMatch(node -> node.snapshot().isEmpty());
              assertThat(NAMES).allMatch(name -> holder(name) == 0);
            });
  }

  private void callOften(List<LockEngine> nodes, Random random) {
    for (int i = 0; i < 400; i++) {
      LockEngine node = nodes.get(random.nextInt(2));
      List<String> names =
          random
              .ints(1 + random.nextInt(3), 0, NAMES.size())
              .distinct()
              .mapToObj(NAMES::get)
              .toList();
      Duration timeout = Duration.ofMillis(List.of(0, 1, 5, 30_000).get(random.nextInt(4)));
      Call call = callOrCancel(node, request(timeout, names.toArray(String[]::new)), random);
      if (call.refused() != null) {
        continue;
      }
      LockScope scope = call.scope();
      entered.incrementAndGet();
      names.forEach(name -> assertThat(model.put(name, scope)).isNull());
      assertOnServer(scope, names);
      LockSupport.parkNanos(random.nextInt(50_000));
      names.forEach(name -> assertThat(model.remove(name)).isSameAs(scope));
      leaveAtRandom(scope, random);
    }
  }
}
