package io.github.namedlock.benchmarks;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/**
 * One kind of traffic. Each thread picks a name, sleeps under its lock, pauses, and starts again.
 *
 * @param skewed whether the nth name is picked 1/n as often as the first
 * @param pauseMillis the mean of a pause, which is drawn evenly from zero to twice that
 */
record Mix(
    int nodes, int names, boolean skewed, int shortestMillis, int longestMillis, int pauseMillis) {

  /** Over all nodes. */
  static final int THREADS = 96;

  static final List<Mix> ALL =
      List.of(
          new Mix(4, 10, false, 1, 1, 0),
          new Mix(4, 10, false, 5, 5, 0),
          new Mix(4, 30, false, 1, 1, 0),
          new Mix(4, 30, false, 5, 5, 0),
          new Mix(4, 30, false, 20, 20, 0),
          new Mix(4, 100, false, 5, 5, 5),
          new Mix(4, 1000, false, 5, 5, 0),
          new Mix(4, 1000, true, 1, 1, 0),
          new Mix(4, 1000, true, 1, 20, 50),
          new Mix(2, 50, false, 1, 10, 2),
          new Mix(8, 200, true, 2, 6, 20));

  /** Those that are measured on a busy machine too. */
  static final List<Mix> UNDER_LOAD = List.of(ALL.get(1), ALL.get(3), ALL.get(6), ALL.get(7));

  String title() {
    return "%d nodes, %,d %snames, %s ms%s"
        .formatted(
            nodes,
            names,
            skewed ? "skewed " : "",
            shortestMillis + (shortestMillis == longestMillis ? "" : " to " + longestMillis),
            pauseMillis == 0 ? "" : ", pauses of " + pauseMillis + " ms");
  }

  /** Draws the number of a name. */
  ToIntFunction<SplittableRandom> picker() {
    double[] upTo =
        IntStream.rangeClosed(1, names).mapToDouble(n -> skewed ? 1.0 / n : 1).toArray();
    Arrays.parallelPrefix(upTo, Double::sum);
    return random -> {
      int found = Arrays.binarySearch(upTo, random.nextDouble(upTo[names - 1]));
      return found < 0 ? -found - 1 : found;
    };
  }

  long bodyNanos(SplittableRandom random) {
    return random.nextLong(shortestMillis * 1_000_000L, longestMillis * 1_000_000L + 1);
  }

  long pauseNanos(SplittableRandom random) {
    return random.nextLong(2L * pauseMillis * 1_000_000L + 1);
  }
}
