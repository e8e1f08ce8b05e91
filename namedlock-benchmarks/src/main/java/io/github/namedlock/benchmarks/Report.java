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
        "USE " + database,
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
    System.out.println(Row.header());
    for (Row row : Row.ALL) {
      if (wanted.test(row.name())) {
        print(row);
      }
    }
    List<String> direct = stage(server::url, redisPort);
    if (wanted.test("interfaces")) {
      System.out.print("\n" + fork(direct, Interfaces.class.getName()));
    }
    if (wanted.test("kinds")) {
      System.out.print("\n" + fork(direct, Kinds.class.getName()));
    }
    if (wanted.test("tables")) {
      fork(direct, "-XX:+BackgroundCompilation", WithTables.class.getName())
          .lines()
          .filter(line -> line.isEmpty() || line.startsWith("|"))
          .forEach(System.out::println);
    }
    if (wanted.test("entities")) {
      System.out.print("\n" + fork(direct, EntityLoop.class.getName()));
    }
    System.out.println("\n| Work | Result |\n|---|---|");
    for (String name : List.of("held", "keys", "idle")) {
      if (wanted.test("scale " + name)) {
        System.out.print(fork(direct, "-Xmx64m", Scale.class.getName(), name));
      }
    }
    if (wanted.test("hand-overs")) {
      // Its failing leaders log, and it is about waits, which compiling at once would lengthen.
      fork(direct, "-XX:+BackgroundCompilation", HandOvers.class.getName())
          .lines()
          .filter(line -> line.startsWith("|"))
          .forEach(System.out::println);
    }
    if (wanted.test("scale start-up")) {
      StartUp.compileBeans(scratch);
      System.out.println(
          StartUp.row(
              () ->
                  fork(
                      direct,
                      "-XX:+BackgroundCompilation",
                      StartUp.class.getName(),
                      scratch.toString())));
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

  private static String fork(List<String> stage, String... arguments) {
    List<String> all = new ArrayList<>(stage);
    all.addAll(List.of("-Dstdout.encoding=UTF-8", "-cp", System.getProperty("java.class.path")));
    all.addAll(List.of(arguments));
    return Programs.run(
        Programs.command(Path.of(System.getProperty("java.home"), "bin", "java"), all));
  }
}
