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
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.runner.RunnerException;
import org.springframework.util.FileSystemUtils;

/** Starts the servers, runs the measurements whose names match, and prints them in Markdown. */
public final class Report {
  /** A busy benchmark starves a compiler in the background, and would be measured half warm. */
  private static final String COMPILE_AT_ONCE = "-Xbatch";

  /** For measurements of waits, which compiling at once would lengthen. */
  private static final String COMPILE_IN_BACKGROUND = "-XX:+BackgroundCompilation";

  private final Server server;
  private final String database;
  private final String peerDatabase;
  private final int redisPort;
  private final Path scratch;

  private Report(Server server, int redisPort, Path scratch) {
    this.server = server;
    this.redisPort = redisPort;
    this.scratch = scratch;
    // Apart, so that the product's connections can be counted.
    database = server.createDatabase();
    peerDatabase = server.createDatabase();
    server.execute(
        "USE " + peerDatabase,
        "CREATE TABLE shedlock (name VARCHAR(64) PRIMARY KEY, lock_until TIMESTAMP(3) NOT NULL,"
            + " locked_at TIMESTAMP(3) NOT NULL, locked_by VARCHAR(255) NOT NULL)",
        "CREATE TABLE INT_LOCK (LOCK_KEY CHAR(36), REGION VARCHAR(100), CLIENT_ID CHAR(36),"
            + " CREATED_DATE DATETIME(6) NOT NULL, EXPIRED_AFTER DATETIME(6) NOT NULL, PRIMARY KEY"
            + " (LOCK_KEY, REGION))",
        "CREATE TABLE scheduled_tasks (task_name VARCHAR(100), task_instance VARCHAR(100),"
            + " task_data BLOB, execution_time DATETIME(6) NOT NULL, picked BOOLEAN NOT NULL,"
            + " picked_by VARCHAR(50), last_success DATETIME(6), last_failure DATETIME(6),"
            + " consecutive_failures INT, last_heartbeat DATETIME(6), version BIGINT NOT NULL,"
            + " priority SMALLINT, PRIMARY KEY (task_name, task_instance), KEY (execution_time),"
            + " KEY (last_heartbeat))",
        "USE " + database,
        "CREATE TABLE counter (id INT PRIMARY KEY, total BIGINT)",
        "INSERT INTO counter VALUES "
            + IntStream.range(0, 32)
                .mapToObj(id -> "(" + id + ", 0)")
                .collect(Collectors.joining(",")));
  }

  public static void main(String[] arguments) throws IOException, RunnerException {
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
      new Report(server, redisPort, scratch).print(arguments.length == 0 ? "" : arguments[0]);
    } finally {
      redisProcess.destroyForcibly();
      FileSystemUtils.deleteRecursively(scratch);
    }
  }

  private void print(String pattern) throws IOException, RunnerException {
    Predicate<String> wanted = Pattern.compile(pattern).asPredicate();
    System.out.printf(
        "%s, Java %s, %d cores, %s%n%n",
        server.version(),
        Runtime.version(),
        Runtime.getRuntime().availableProcessors(),
        System.getProperty("os.arch"));
    List<String> direct = stage(server::url, redisPort);
    if (Traffic.hasRow(wanted)) {
      printTable(direct, COMPILE_IN_BACKGROUND, Traffic.class.getName(), pattern);
    }
    System.out.println(Row.header());
    for (Row row : Row.ALL) {
      if (wanted.test(row.name())) {
        print(row);
      }
    }
    System.out.println();
    if (wanted.test("interfaces")) {
      printTable(direct, Interfaces.class.getName());
    }
    if (wanted.test("kinds")) {
      printTable(direct, Kinds.class.getName());
    }
    if (wanted.test("tokens")) {
      printTable(direct, TokenRates.class.getName());
    }
    if (wanted.test("many jobs")) {
      printTable(direct, COMPILE_IN_BACKGROUND, ManyJobs.class.getName());
    }
    if (wanted.test("entities")) {
      printTable(direct, EntityLoop.class.getName());
    }
    System.out.println("| Work | Result |\n|---|---|");
    for (String name : List.of("held", "keys", "idle", "registered")) {
      if (wanted.test("scale " + name)) {
        printRows(
            direct, "-Xmx" + (name.equals("keys") ? "64m" : "1g"), Scale.class.getName(), name);
      }
    }
    if (wanted.test("hand-overs")) {
      printRows(direct, COMPILE_IN_BACKGROUND, HandOvers.class.getName());
    }
    if (wanted.test("dead runs")) {
      printRows(direct, COMPILE_IN_BACKGROUND, DeadRuns.class.getName());
    }
    if (wanted.test("scale start-up")) {
      StartUp.compileBeans(scratch);
      System.out.println(
          StartUp.row(
              () ->
                  fork(
                      direct, COMPILE_IN_BACKGROUND, StartUp.class.getName(), scratch.toString())));
    }
    server.execute("DROP DATABASE " + database, "DROP DATABASE " + peerDatabase);
  }

  private void print(Row row) throws IOException, RunnerException {
    try (Relay toDatabase = new Relay(server.host(), server.port());
        Relay toRedis = new Relay("127.0.0.1", redisPort)) {
      Stream.of(toDatabase, toRedis).forEach(relay -> relay.delay(Duration.ofMillis(1)));
      List<String> stage =
          row.delayed()
              ? stage(name -> server.url(name, toDatabase), toRedis.port())
              : stage(server::url, redisPort);
      System.out.println(row.measure(stage, scratch.resolve("notes")));
    }
  }

  /** The arguments for a JVM that measures. */
  private List<String> stage(UnaryOperator<String> urlOfDatabase, int redis) {
    return List.of(
        COMPILE_AT_ONCE,
        "-Dstage.url=" + urlOfDatabase.apply(database),
        "-Dstage.peers=" + urlOfDatabase.apply(peerDatabase),
        "-Dstage.user=" + server.user(),
        "-Dstage.password=" + server.password(),
        "-Dstage.redis=redis://127.0.0.1:" + redis,
        "-Dstage.notes=" + scratch.resolve("notes"));
  }

  private static void printTable(List<String> stage, String... arguments) {
    printRows(stage, arguments);
    System.out.println();
  }

  /** Leaves out what the JVM logs, as a failing leader does. */
  private static void printRows(List<String> stage, String... arguments) {
    fork(stage, arguments)
        .lines()
        .filter(line -> line.isEmpty() || line.startsWith("|"))
        .forEach(System.out::println);
  }

  private static String fork(List<String> stage, String... arguments) {
    List<String> all = new ArrayList<>(stage);
    all.addAll(List.of("-Dstdout.encoding=UTF-8", "-cp", System.getProperty("java.class.path")));
    all.addAll(List.of(arguments));
    return Programs.run(
        Programs.command(Path.of(System.getProperty("java.home"), "bin", "java"), all));
  }
}
