package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.LockOptions;
import io.github.namedlock.internal.server.InProcessServer;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.SessionFailure;
import java.lang.reflect.InvocationHandler;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The queues and the batching against a model: a name has one holder at a time, and the server
 * agrees who. Statements fail at random half-way, and callers time out and are cancelled.
 */
class EngineStressTest {
  private static final int NAMES = 6;

  private final InProcessServer server = new InProcessServer();
  private final LockConnection onlooker = server.open("");
  private final AtomicReferenceArray<LockScope> model = new AtomicReferenceArray<>(NAMES);
  private final AtomicInteger entered = new AtomicInteger();
  private final AtomicInteger failedStatements = new AtomicInteger();

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void holdersNeverOverlapAndNothingIsLeftBehind(long seed) throws Exception {
    List<LockEngine> nodes = List.of(node(seed), node(-seed));
    ExecutorService callers = Executors.newFixedThreadPool(8);
    List<Callable<Object>> work =
        IntStream.range(0, 8)
            .mapToObj(
                i -> Executors.callable(() -> call(nodes.get(i % 2), new Random(seed * 100 + i))))
            .toList();
    for (Future<Object> caller : callers.invokeAll(work, 60, SECONDS)) {
      caller.get();
    }
    callers.shutdown();
    assertThat(entered.get()).isGreaterThan(500);
    assertThat(failedStatements.get()).isGreaterThan(20);
    org.awaitility.Awaitility.await()
        .untilAsserted(
            () -> {
              assertThat(nodes).allMatch(node -> node.snapshot().isEmpty());
              assertThat(IntStream.range(0, NAMES)).allMatch(name -> holder("n" + name) == 0);
            });
    nodes.forEach(LockEngine::close);
  }

  private void call(LockEngine node, Random random) {
    for (int i = 0; i < 600; i++) {
      List<Integer> names =
          random.ints(1 + random.nextInt(3), 0, NAMES).distinct().boxed().toList();
      Duration timeout = Duration.ofMillis(List.of(0, 1, 5, 30_000).get(random.nextInt(4)));
      Attempt attempt =
          node.attempt(
              new LockRequest(
                  names.stream().map(name -> new LockRequest.Name("n" + name, "")).toList(),
                  LockOptions.defaults(),
                  timeout));
      LockScope section;
      if (random.nextBoolean()) {
        LockPlan plan = attempt.plan();
        section = plan == null ? null : attempt.await(plan);
      } else {
        CompletableFuture<LockScope> later = attempt.start();
        if (random.nextInt(4) == 0) {
          attempt.cancel();
        }
        section = later.join();
      }
      if (section == null) {
        assertThat(attempt.wasBusy() && timeout.toSeconds() > 0)
            .as("a patient caller starved")
            .isFalse();
        continue;
      }
      entered.incrementAndGet();
      names.forEach(name -> assertThat(model.getAndSet(name, section)).isNull());
      section
          .holds()
          .forEach(
              hold ->
                  assertThat(holder(hold.name().onServer())).isEqualTo(hold.grant.channel().id()));
      LockSupport.parkNanos(random.nextInt(50_000));
      names.forEach(name -> assertThat(model.getAndSet(name, null)).isSameAs(section));
      assertThat(section.close(random.nextBoolean()).join()).isNull();
    }
  }

  private long holder(String name) {
    LockCommand peek = LockCommand.peek(name);
    onlooker.run(List.of(peek));
    return peek.answer();
  }

  private LockEngine node(long seed) {
    Random random = new Random(seed);
    LibraryThreads threads = new LibraryThreads();
    LockClient.Settings settings =
        new LockClient.Settings(
            () -> failing(server.open(""), random),
            new Lease(Duration.ofSeconds(15)),
            8,
            () -> "node");
    return new LockEngine(settings, 10_000, threads, new Events(threads::newThread));
  }

  /** Never fails twice in a row, which would rightly end the session. */
  private LockConnection failing(LockConnection session, Random random) {
    AtomicBoolean justFailed = new AtomicBoolean(true);
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (method.getName().equals("run")
              && !justFailed.getAndSet(false)
              && random.nextInt(30) == 0) {
            List<?> ops = (List<?>) arguments[0];
            session.run(
                ops.stream()
                    .limit(random.nextInt(ops.size() + 1))
                    .map(LockCommand.class::cast)
                    .toList());
            justFailed.set(true);
            failedStatements.incrementAndGet();
            throw new SessionFailure(SessionFailure.Kind.STATEMENT, "injected");
          }
          return method.invoke(session, arguments);
        };
    return (LockConnection)
        java.lang.reflect.Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {LockConnection.class}, handler);
  }
}
