package io.github.namedlock.internal.core;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.Tap;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Seeded callers and faults, for the tests that compare the engine with a model. */
abstract class StressTest extends EngineTest {

  /** Gives each thread a seeded generator of its own. */
  static void inParallel(int threads, long seed, Consumer<Random> work) throws Exception {
    ExecutorService callers = Executors.newFixedThreadPool(threads);
    List<Callable<Object>> all =
        IntStream.range(0, threads)
            .mapToObj(i -> Executors.callable(() -> work.accept(new Random(seed * 100 + i))))
            .toList();
    for (Future<Object> caller : callers.invokeAll(all, 60, SECONDS)) {
      caller.get();
    }
    callers.shutdown();
  }

  /** Calls on this thread or on none, and sometimes cancels at once. */
  static Call callOrCancel(LockEngine node, LockRequest request, Random random) {
    CompletableFuture<?> cancel =
        random.nextInt(4) == 0
            ? CompletableFuture.completedFuture(null)
            : new CompletableFuture<>();
    Call call = random.nextBoolean() ? call(node, request) : later(node, request, cancel).join();
    assertThat(call.outcome().equals("busy") && request.timeout().toSeconds() > 0)
        .as("a patient caller starved")
        .isFalse();
    return call;
  }

  void assertOnServer(LockScope scope, List<String> names) {
    assertThat(scope.holds())
        .hasSameSizeAs(names)
        .map(LocalHold::serverLock)
        .allMatch(lock -> holder(lock.name().onServer()) == lock.session().id());
  }

  static void leaveAtRandom(LockScope scope, Random random) {
    scope.close(random.nextBoolean());
    scope.releases().join();
    assertThat(scope.loss()).isNull();
  }

  /** The server never fails twice in a row, which would rightly end the session. */
  static Tap failing(Random random, AtomicInteger failedStatements) {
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
