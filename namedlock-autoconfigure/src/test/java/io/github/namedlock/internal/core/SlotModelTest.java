package io.github.namedlock.internal.core;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.internal.server.Tap;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The slot protocols against a model: a count of who is inside. Each statement is cut into its
 * single commands, so that other nodes' commands come between any two, as on a server. Statements
 * fail half-way, and callers time out and are cancelled.
 */
class SlotModelTest extends StressTest {

  private static final List<String> NAMES = List.of("a", "b");
  private static final int PERMITS = 3;

  /** A writer counts as this many readers. */
  private static final int WRITER = 1000;

  private static final LockOptions COUNTED = LockOptions.defaults().withPermits(PERMITS);
  private static final LockOptions READ = LockOptions.defaults().withMode(LockMode.READ);
  private static final LockOptions WRITE = LockOptions.defaults().withMode(LockMode.WRITE);

  private final Map<String, AtomicInteger> inside =
      Map.of("a", new AtomicInteger(), "b", new AtomicInteger());
  private final Set<Integer> seenInside = ConcurrentHashMap.newKeySet();
  private final AtomicInteger failedStatements = new AtomicInteger();

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void holdersOfPermitsNeverPassTheLimit(long seed) throws Exception {
    callAtRandom(seed, random -> COUNTED);

    assertThat(seenInside).containsExactlyInAnyOrder(1, 2, 3);
    assertThat(failedStatements.get()).isGreaterThan(10);
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void readersOverlapAndAWriterIsAlone(long seed) throws Exception {
    callAtRandom(seed, random -> random.nextInt(4) == 0 ? WRITE : READ);

    assertThat(seenInside).contains(1, 2, WRITER).allMatch(count -> count <= WRITER);
    assertThat(failedStatements.get()).isGreaterThan(10);
  }

  /** There are as many callers as permits, so there is always room. */
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void aZeroTimeoutIsNeverRefusedWhileThereIsRoom(long seed) throws Exception {
    List<LockEngine> nodes = nodes(seed, false);

    inParallel(
        PERMITS,
        seed,
        random -> {
          for (int i = 0; i < 500; i++) {
            Call call =
                call(nodes.get(random.nextInt(nodes.size())), request(COUNTED, Duration.ZERO, "a"));
            assertThat(call.outcome()).isEqualTo("acquired");
            leave(call.scope());
          }
        });
  }

  /** The reader's slot is granted after the writer has found it free. */
  @Test
  void aReaderThatAWriterOvertakesInMidStatementDoesNotStart() {
    LockEngine writers = node();
    CompletableFuture<Call> writer = new CompletableFuture<>();
    LockEngine readers =
        node(
            () ->
                (commands, real) -> {
                  LockCommand first = commands.get(0);
                  if (first.ifFree() != null && !writer.isDone()) {
                    writer.complete(
                        later(writers, request(WRITE, PATIENT, "a"), new CompletableFuture<>())
                            .join());
                    // The server had found the gate free just before.
                    LockCommand take = LockCommand.take(first.name());
                    real.accept(List.of(take));
                    first.setAnswer(take.answer());
                    real.accept(commands.subList(1, commands.size()));
                  } else {
                    real.accept(commands);
                  }
                });

    Call reader = call(readers, request(READ, Duration.ZERO, "a"));

    assertThat(writer.join().outcome()).isEqualTo("acquired");
    assertThat(reader.outcome()).isEqualTo("busy");
    leave(writer.join().scope());
    awaitAllFree(List.of(readers, writers));
  }

  private void callAtRandom(long seed, Function<Random, LockOptions> how) throws Exception {
    List<LockEngine> nodes = nodes(seed, true);
    inParallel(
        9,
        seed,
        random -> {
          for (int i = 0; i < 120; i++) {
            callOnce(nodes.get(random.nextInt(nodes.size())), how.apply(random), random);
          }
        });
    awaitAllFree(nodes);
  }

  private void callOnce(LockEngine node, LockOptions options, Random random) {
    List<String> names = random.nextInt(4) == 0 ? NAMES : List.of(NAMES.get(random.nextInt(2)));
    Duration timeout = Duration.ofMillis(List.of(0, 1, 5, 30_000).get(random.nextInt(4)));
    Call call = callOrCancel(node, request(options, timeout, names.toArray(String[]::new)), random);
    if (call.refused() != null) {
      return;
    }
    int weight = options.equals(WRITE) ? WRITER : 1;
    names.forEach(name -> seenInside.add(inside.get(name).addAndGet(weight)));
    assertOnServer(call.scope(), names);
    LockSupport.parkNanos(random.nextInt(1_000_000));
    names.forEach(name -> inside.get(name).addAndGet(-weight));
    leaveAtRandom(call.scope(), random);
  }

  private void awaitAllFree(List<LockEngine> nodes) {
    Spelling spelling = new Spelling("", "", "");
    List<String> all = new ArrayList<>(NAMES);
    for (String name : NAMES) {
      for (LockOptions options : List.of(COUNTED, READ)) {
        LockKind.of(options)
            .slots(spelling.of(name, false))
            .forEach(slot -> all.add(slot.onServer()));
      }
    }
    eventually(
        () ->
            nodes.stream().allMatch(node -> node.snapshot().isEmpty())
                && all.stream().allMatch(name -> holder(name) == 0));
  }

  private List<LockEngine> nodes(long seed, boolean failing) {
    Random random = new Random(seed);
    Supplier<Tap> taps =
        () -> {
          Tap outer =
              failing
                  ? failing(random, failedStatements)
                  : (commands, real) -> real.accept(commands);
          return (commands, real) -> outer.run(commands, some -> oneByOne(some, real, random));
        };
    return List.of(node(taps), node(taps), node(taps));
  }

  private static void oneByOne(
      List<LockCommand> commands, Consumer<List<LockCommand>> real, Random random) {
    for (LockCommand command : commands) {
      if (random.nextInt(2 * commands.size()) == 0) {
        LockSupport.parkNanos(1);
      }
      real.accept(List.of(command));
    }
  }
}
