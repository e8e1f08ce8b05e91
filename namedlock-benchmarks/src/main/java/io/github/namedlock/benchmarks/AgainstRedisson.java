package io.github.namedlock.benchmarks;

import java.time.Duration;
import java.util.List;
import java.util.function.IntConsumer;
import org.openjdk.jmh.util.ListStatistics;

/** A table of rates, ours and Redisson's, measured in short turns in one JVM. */
final class AgainstRedisson {

  private static final int ROUNDS = 9;
  private static final int WARM_UP_ROUNDS = 12;
  private static final Duration TURN = Duration.ofMillis(400);

  private AgainstRedisson() {}

  static void printHeader() {
    System.out.println("| Work | namedlock | Redisson |\n|---|--:|--:|");
  }

  /** Prints a row for one thread and one for 32. Each call is given its thread's number. */
  static void compare(String work, IntConsumer ours, IntConsumer theirs) {
    for (int threads : List.of(1, 32)) {
      ListStatistics ourRates = new ListStatistics();
      ListStatistics theirRates = new ListStatistics();
      for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
        double our = Load.rate(threads, TURN, ours);
        double their = Load.rate(threads, TURN, theirs);
        if (round >= 0) {
          ourRates.addValue(our);
          theirRates.addValue(their);
        }
      }
      double our = ourRates.getPercentile(50);
      double their = theirRates.getPercentile(50);
      System.out.printf(
          "| %s, %s | %,.0f | %,.0f **%.2f×** |%n",
          work, threads == 1 ? "one thread" : "2 × 16 threads", our, their, our / their);
    }
  }
}
