package io.github.namedlock.benchmarks;

import io.github.namedlock.testkit.Programs;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;
import org.openjdk.jmh.util.ListStatistics;
import org.springframework.util.FileSystemUtils;

/** Starts the servers, runs the measurements whose names match, and prints them in Markdown. */
public final class Report {
  private static final List<Peer> ALL = List.of(Peer.values());
  private static final List<Peer> TWO = List.of(Peer.NAMEDLOCK, Peer.PLAIN);

  private record Row(
      String name, String benchmark, int threads, boolean delayed, List<Peer> peers) {}

  private static final List<Row> ROWS =
      List.of(
          new Row("one thread, free lock", "ownKey", 1, false, ALL),
          new Row("64 threads, own keys", "ownKey", 64, false, ALL),
          new Row("64 threads, own keys, +1 ms", "ownKey", 64, true, ALL),
          new Row("one key, 2 × 16 threads", "oneKey", 32, false, ALL),
          new Row("one key, 2 × 16 threads, 1 ms body, +1 ms", "oneKeyWithWork", 32, true, ALL),
          new Row("`@Transactional` update, one thread", "update", 1, false, TWO),
          new Row("`@Transactional` update, 32 threads", "update", 32, false, TWO));

  private final Server server;
  private final String database;
  private final int redisPort;
  private final Path scratch;

  private Report(Server server, int redisPort, Path scratch) {
    this.server = server;
    this.redisPort = redisPort;
    this.scratch = scratch;
    database = server.createDatabase();
    server.execute(
        "USE " + database,
        "CREATE TABLE shedlock (name VARCHAR(64) PRIMARY KEY, lock_until TIMESTAMP(3) NOT NULL,"
            + " locked_at TIMESTAMP(3) NOT NULL, locked_by VARCHAR(255) NOT NULL)",
        "CREATE TABLE INT_LOCK (LOCK_KEY CHAR(36), REGION VARCHAR(100), CLIENT_ID CHAR(36),"
            + " CREATED_DATE DATETIME(6) NOT NULL, EXPIRED_AFTER DATETIME(6) NOT NULL, PRIMARY KEY"
            + " (LOCK_KEY, REGION))",
        "CREATE TABLE counter (id INT PRIMARY KEY, total BIGINT)",
        "INSERT INTO counter VALUES "
            + IntStream.range(0, 32)
                .mapToObj(id -> "(" + id + ", 0)")
                .collect(Collectors.joining(",")));
  }

  public static void main(String[] arguments) throws IOException, RunnerException {
    Predicate<String> wanted =
        Pattern.compile(arguments.length == 0 ? "" : arguments[0]).asPredicate();
    Path scratch = Files.createTempDirectory("namedlock-bench");
    int redisPort = Programs.freePort();

    Path redis = Programs.fromPackages("usr/bin/redis-server", "redis-server", "redis-tools");
    Process redisProcess =
        Programs.command(
                redis,
                List.of(
                    "--bind",
                    "127.0.0.1",
                    "--port",
                    Integer.toString(redisPort),
                    "--dir",
                    scratch.toString()))
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(redisProcess::destroyForcibly));
    try (Server server = Server.start()) {
      new Report(server, redisPort, scratch).print(wanted);
    } finally {
      redisProcess.destroyForcibly();
      FileSystemUtils.deleteRecursively(scratch);
    }
  }

  private void print(Predicate<String> wanted) throws IOException, RunnerException {
    System.out.printf(
        "%s, Java %s, %d cores, %s%n%n",
        server.version(),
        Runtime.version(),
        Runtime.getRuntime().availableProcessors(),
        System.getProperty("os.arch"));
    System.out.println(
        ALL.stream()
            .map(peer -> peer.title)
            .collect(
                Collectors.joining(
                    " | ", "| Work | ", " |\n|---" + "|--:".repeat(ALL.size()) + "|")));
    for (Row row : ROWS) {
      if (wanted.test(row.name())) {
        print(row);
      }
    }
    List<String> direct = stage(server.url(database), redisPort);
    if (wanted.test("interfaces")) {
      System.out.print("\n" + fork(direct, Interfaces.class.getName()));
    }
    System.out.println("\n| Work | Result |\n|---|---|");
    for (String name : List.of("held", "keys", "idle", "start-up")) {
      if (wanted.test("scale " + name)) {
        if (name.equals("start-up")) {
          Scale.compileBeans(scratch);
        }
        System.out.print(
            fork(
                direct,
                name.equals("keys") ? "-Xmx64m" : "-Xmx512m",
                Scale.class.getName(),
                name,
                scratch.toString()));
      }
    }
    server.execute("DROP DATABASE " + database);
  }

  private void print(Row row) throws IOException, RunnerException {
    try (Relay toDatabase = new Relay(server.host(), server.port());
        Relay toRedis = new Relay("127.0.0.1", redisPort)) {
      Stream.of(toDatabase, toRedis).forEach(relay -> relay.delay(Duration.ofMillis(1)));
      List<String> stage =
          row.delayed()
              ? stage(server.url(database, toDatabase), toRedis.port())
              : stage(server.url(database), redisPort);
      StringBuilder line = new StringBuilder("| " + row.name() + " |");
      boolean inTurns = row.peers().equals(TWO);
      double[] both =
          inTurns
              ? measure(
                  row,
                  stage,
                  new OptionsBuilder()
                      .warmupIterations(24)
                      .warmupTime(TimeValue.seconds(1))
                      .measurementIterations(24)
                      .measurementTime(TimeValue.milliseconds(500)))
              : new double[0];
      double ours = 0;
      for (Peer peer : row.peers()) {
        Path notes = Files.writeString(scratch.resolve("notes"), "");
        double[] scores =
            inTurns
                ? IntStream.range(0, both.length / 2)
                    .mapToDouble(i -> both[2 * i + row.peers().indexOf(peer)])
                    .toArray()
                : measure(
                    row,
                    stage,
                    new OptionsBuilder()
                        .param("peer", peer.name())
                        .warmupIterations(2)
                        .warmupTime(TimeValue.seconds(row.threads() == 64 ? 7 : 4))
                        .measurementIterations(3)
                        .measurementTime(TimeValue.seconds(2)));
        ListStatistics rate = new ListStatistics(scores);
        ours = peer == Peer.NAMEDLOCK ? rate.getMean() : ours;
        line.append(
            " %,.0f ±%.0f%%"
                .formatted(rate.getMean(), 100 * rate.getStandardDeviation() / rate.getMean()));
        line.append(peer == Peer.NAMEDLOCK ? "" : " **%,.2f×**".formatted(ours / rate.getMean()));
        line.append(Files.size(notes) == 0 ? " |" : "<br>" + Files.readString(notes) + " |");
      }
      System.out.println(line + " |".repeat(ALL.size() - row.peers().size()));
    }
  }

  /** Operations a second, for each measured iteration. */
  private static double[] measure(Row row, List<String> stage, ChainedOptionsBuilder options)
      throws RunnerException {
    options
        .include("\\." + row.benchmark() + "$")
        .threads(row.threads())
        // Otherwise threads that a peer starves would keep an iteration from ever ending.
        .syncIterations(false)
        .forks(1)
        .jvmArgsAppend(stage.toArray(String[]::new))
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT);
    return new Runner(options.build())
        .runSingle().getAggregatedResult().getIterationResults().stream()
            .mapToDouble(iteration -> iteration.getPrimaryResult().getScore())
            .toArray();
  }

  private List<String> stage(String url, int redis) {
    return Map.of(
            "url",
            url,
            "user",
            server.user(),
            "password",
            server.password(),
            "redis",
            "redis://127.0.0.1:" + redis,
            "notes",
            scratch.resolve("notes").toString())
        .entrySet()
        .stream()
        .map(entry -> "-Dstage." + entry.getKey() + "=" + entry.getValue())
        .toList();
  }

  private static String fork(List<String> stage, String... arguments) {
    List<String> all = new ArrayList<>(stage);
    all.addAll(List.of("-Dstdout.encoding=UTF-8", "-cp", System.getProperty("java.class.path")));
    all.addAll(List.of(arguments));
    return Programs.run(
        Programs.command(Path.of(System.getProperty("java.home"), "bin", "java"), all));
  }
}
