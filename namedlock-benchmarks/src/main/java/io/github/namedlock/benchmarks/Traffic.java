package io.github.namedlock.benchmarks;

import static java.util.concurrent.TimeUnit.MINUTES;

import io.github.namedlock.testkit.ChildJvm;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;

/** Several nodes that wait for many names, as a real service's do, with each peer in turn. */
final class Traffic {

  private static final List<Peer> PEERS = List.of(Peer.NAMEDLOCK, Peer.PLAIN, Peer.REDISSON);
  private static final String BUSY = "busy machine: ";
  private static final int ROUNDS = 3;
  private static final Duration WARM_UP = Duration.ofSeconds(10);

  /** Queues build up, and connections that were closed as idle are opened again. */
  private static final Duration LEAD_IN = Duration.ofMillis(500);

  private static final Duration TURN = Duration.ofMillis(1500);

  /** A peer's nodes, with the locks granted in measured turns and the waits that began in them. */
  private record Entrant(List<Peer.Node> nodes, LongAdder grants, Histogram waits) {
    Entrant(Peer peer, int nodes) {
      this(
          Stream.generate(() -> peer.start(Mix.THREADS / nodes)).limit(nodes).toList(),
          new LongAdder(),
          new ConcurrentHistogram(MINUTES.toNanos(10), 2));
    }
  }

  private Traffic() {}

  /** The argument picks rows by their titles. */
  public static void main(String[] arguments) {
    Predicate<String> wanted = Pattern.compile(arguments[0]).asPredicate();
    System.out.println("| Traffic | namedlock | plain `GET_LOCK` | Redisson |\n|---|--:|--:|--:|");
    for (Peer peer : PEERS) {
      Mix quick = new Mix(4, 30, false, 0, 0, 0);
      Entrant entrant = new Entrant(peer, quick.nodes());
      takeTurn(entrant, quick, 0, WARM_UP);
      entrant.nodes().forEach(node -> node.stop().run());
    }
    picked(Mix.ALL, "", wanted).forEach(mix -> compare(mix.title(), mix));
    try (ChildJvm neighbour = new ChildJvm(Stage.childArguments(Spin.class, ""), line -> {})) {
      picked(Mix.UNDER_LOAD, BUSY, wanted).forEach(mix -> compare(BUSY + mix.title(), mix));
      neighbour.requireAlive();
    }
  }

  static boolean hasRow(Predicate<String> wanted) {
    return !picked(Mix.ALL, "", wanted).isEmpty()
        || !picked(Mix.UNDER_LOAD, BUSY, wanted).isEmpty();
  }

  private static List<Mix> picked(List<Mix> mixes, String heading, Predicate<String> wanted) {
    return mixes.stream().filter(mix -> wanted.test("traffic " + heading + mix.title())).toList();
  }

  /** Another process, which keeps every core busy. */
  static final class Spin {
    private Spin() {}

    public static void main(String[] arguments) {
      Load.rate(Runtime.getRuntime().availableProcessors(), Duration.ofHours(1), thread -> {});
    }
  }

  private static void compare(String title, Mix mix) {
    List<Entrant> entrants = PEERS.stream().map(peer -> new Entrant(peer, mix.nodes())).toList();
    // A turn of no length, in which the pools fill.
    entrants.forEach(entrant -> takeTurn(entrant, mix, -1, Duration.ZERO));
    for (int round = 0; round < ROUNDS; round++) {
      for (Entrant entrant : entrants) {
        takeTurn(entrant, mix, round, TURN);
      }
    }
    StringBuilder line = new StringBuilder("| " + title + " |");
    double ours = rate(entrants.get(0));
    for (Entrant entrant : entrants) {
      line.append(" %,.0f".formatted(rate(entrant)))
          .append(
              entrant.equals(entrants.get(0)) ? "" : " **%.2f×**".formatted(ours / rate(entrant)))
          .append("<br>p99 %,.1f ms |".formatted(entrant.waits().getValueAtPercentile(99) / 1e6));
      entrant.nodes().forEach(node -> node.stop().run());
    }
    System.out.println(line);
  }

  private static double rate(Entrant entrant) {
    return 1e3 * entrant.grants().sum() / (ROUNDS * TURN.toMillis());
  }

  /** In one round, a thread draws the same names and times for each peer. */
  private static void takeTurn(Entrant entrant, Mix mix, int round, Duration length) {
    List<SplittableRandom> randoms =
        IntStream.range(0, Mix.THREADS)
            .mapToObj(thread -> new SplittableRandom((long) round * Mix.THREADS + thread))
            .toList();
    ToIntFunction<SplittableRandom> picker = mix.picker();
    AtomicIntegerArray inside = new AtomicIntegerArray(mix.names());
    long start = System.nanoTime() + LEAD_IN.toNanos();
    LongPredicate measured = time -> time - start >= 0 && time - start < length.toNanos();
    Load.rate(
        Mix.THREADS,
        LEAD_IN.plus(length),
        thread -> {
          SplittableRandom random = randoms.get(thread);
          int name = picker.applyAsInt(random);
          long asked = System.nanoTime();
          Runnable body =
              () -> {
                long now = System.nanoTime();
                if (inside.incrementAndGet(name) != 1) {
                  throw new IllegalStateException("Two holders overlapped");
                }
                if (measured.test(now)) {
                  entrant.grants().increment();
                }
                if (measured.test(asked)) {
                  entrant.waits().recordValue(now - asked);
                }
                sleep(mix.bodyNanos(random));
                inside.decrementAndGet(name);
              };
          entrant.nodes().get(thread % mix.nodes()).locking().locked(name, body);
          sleep(mix.pauseNanos(random));
        });
  }

  /** A single park can return at once, on a permit that was left over from the wait for a lock. */
  private static void sleep(long nanos) {
    long end = System.nanoTime() + nanos;
    for (long left = nanos; left > 0; left = end - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
  }
}
