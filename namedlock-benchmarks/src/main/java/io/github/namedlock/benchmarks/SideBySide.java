package io.github.namedlock.benchmarks;

import java.time.Duration;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.openjdk.jmh.util.ListStatistics;

/** A table of rates, ours and some peers', measured in short turns in one JVM. */
final class SideBySide {

  private static final int ROUNDS = 9;
  private static final int WARM_UP_ROUNDS = 9;
  private static final Duration TURN = Duration.ofMillis(300);

  private SideBySide() {}

  static void printHeader(String... peers) {
    System.out.printf(
        "| Work | namedlock | %s |%n|---|--:|%s%n",
        String.join(" | ", peers), "--:|".repeat(peers.length));
  }

  /**
   * Prints a row for one thread and one for 32.
   *
   * @param calls ours and then each peer's. A call is given its thread's number
   */
  static void compare(String work, IntConsumer... calls) {
    for (int threads : List.of(1, 32)) {
      List<ListStatistics> rates =
          Stream.generate(ListStatistics::new).limit(calls.length).toList();
      for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
        for (int i = 0; i < calls.length; i++) {
          double rate = Load.rate(threads, TURN, calls[i]);
          if (round >= 0) {
            rates.get(i).addValue(rate);
          }
        }
      }
      double ours = rates.get(0).getPercentile(50);
      System.out.printf(
          "| %s, %s | %,.0f |", work, threads == 1 ? "one thread" : "2 × 16 threads", ours);
      for (ListStatistics peer : rates.subList(1, calls.length)) {
        System.out.printf(
            " %,.0f **%.2f×** |", peer.getPercentile(50), ours / peer.getPercentile(50));
      }
      System.out.println();
    }
  }
}
