package io.github.namedlock.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.util.ListStatistics;

/**
 * One row of the table against peers, which is one JMH run.
 *
 * @param delayed whether a relay adds 1 ms to each round trip
 * @param peers how many of the {@link Peer}s take part, from the first
 * @param warmUpRounds the seconds that each gets to warm up. Slow work needs more of them
 */
record Row(
    String name, String benchmark, int threads, boolean delayed, int peers, int warmUpRounds) {
  private static final int EVERY_PEER = Peer.values().length;
  private static final int ROUNDS = 15;

  static final List<Row> ALL =
      List.of(
          new Row("one thread, free lock", "ownKey", 1, false, EVERY_PEER, 14),
          new Row("64 threads, own keys", "ownKey", 64, false, EVERY_PEER, 14),
          new Row("64 threads, own keys, +1 ms", "ownKey", 64, true, EVERY_PEER, 14),
          new Row("one key, 2 × 16 threads", "oneKey", 32, false, EVERY_PEER, 10),
          new Row(
              "one key, 2 × 16 threads, 1 ms body, +1 ms",
              "oneKeyWithWork",
              32,
              true,
              EVERY_PEER,
              3),
          new Row("`@Transactional` update, one thread", "update", 1, false, 2, 25),
          new Row("`@Transactional` update, 32 threads", "update", 32, false, 2, 25),
          new Row("`@Transactional` update, one thread, +1 ms", "update", 1, true, 2, 5),
          new Row("`@Transactional` update, 32 threads, +1 ms", "update", 32, true, 2, 15));

  static String header() {
    return Stream.of(Peer.values())
        .map(peer -> peer.title)
        .collect(
            Collectors.joining(" | ", "| Work | ", " |\n|---" + "|--:".repeat(EVERY_PEER) + "|"));
  }

  /** Runs the benchmark in a JVM with these arguments, and returns its line of the table. */
  String measure(List<String> jvm, Path notes) throws RunnerException, IOException {
    double[] scores = scores(jvm, notes.resolveSibling("jmh.log"));
    List<String> remarks = Files.readAllLines(notes);
    StringBuilder line = new StringBuilder("| " + name + " |");
    double ours = rates(scores, 0).getPercentile(50);
    for (int peer = 0; peer < peers; peer++) {
      ListStatistics rates = rates(scores, peer);
      double median = rates.getPercentile(50);
      double spread = (rates.getPercentile(75) - rates.getPercentile(25)) / 2;
      line.append(" %,.0f ±%.0f%%".formatted(median, 100 * spread / median));
      line.append(peer == 0 ? "" : " **%,.2f×**".formatted(ours / median));
      line.append(remarks.get(peer).isEmpty() ? " |" : "<br>" + remarks.get(peer) + " |");
    }
    return line + " |".repeat(EVERY_PEER - peers);
  }

  private ListStatistics rates(double[] scores, int peer) {
    return new ListStatistics(
        IntStream.range(0, ROUNDS).mapToDouble(round -> scores[round * peers + peer]).toArray());
  }

  /** Operations a second in each measured turn. */
  private double[] scores(List<String> jvm, Path log) throws RunnerException {
    Options options =
        new OptionsBuilder()
            .include("\\." + benchmark + "$")
            .threads(threads)
            .warmupIterations(warmUpRounds * peers)
            .warmupTime(TimeValue.seconds(1))
            .measurementIterations(ROUNDS * peers)
            .measurementTime(TimeValue.milliseconds(delayed ? 1000 : 500))
            // Otherwise threads that a peer starves would keep an iteration from ever ending.
            .syncIterations(false)
            .forks(1)
            .jvmArgsAppend(jvm.toArray(String[]::new))
            .shouldFailOnError(true)
            .output(log.toString())
            .build();
    return new Runner(options)
        .runSingle().getAggregatedResult().getIterationResults().stream()
            .mapToDouble(iteration -> iteration.getPrimaryResult().getScore())
            .toArray();
  }
}
