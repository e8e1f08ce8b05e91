package io.github.namedlock.benchmarks;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.openjdk.jmh.util.ListStatistics;

/** A table of rates, ours and some peers', measured in short turns in one JVM. */
final class SideBySide {

  private static final int ROUNDS = 9;
  private static final int QUIET_TURNS = 5;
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
      Stream.of(calls).forEach(call -> warmUp(threads, call));
      for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < calls.length; i++) {
          rates.get(i).addValue(Load.rate(threads, TURN, calls[i]));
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

  /** Until the compiler is nearly idle, which takes a JVM's first row far longer than the rest. */
  private static void warmUp(int threads, IntConsumer call) {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    for (int quietTurns = 0; quietTurns < QUIET_TURNS; ) {
      long before = compiler.getTotalCompilationTime();
      Load.rate(threads, TURN, call);
      long millis = compiler.getTotalCompilationTime() - before;
      quietTurns = millis < TURN.toMillis() / 20 ? quietTurns + 1 : 0;
    }
  }
}
