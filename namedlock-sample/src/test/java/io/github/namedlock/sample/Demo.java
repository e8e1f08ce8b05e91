package io.github.namedlock.sample;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.namedlock.testkit.ChildJvm;
import io.github.namedlock.testkit.Programs;
import io.github.namedlock.testkit.Server;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/**
 * Runs three shops on one database, kills one in mid-run, and counts the mail once another has
 * finished that run. With {@code --stay}, it then starts the killed one again and keeps all three
 * up.
 */
public final class Demo implements AutoCloseable {
  private static final int PERIOD_SECONDS = 6;
  private static final String CRON = "*/" + PERIOD_SECONDS + " * * * * *";
  private static final int SUBSCRIBERS = 200;
  private static final String MARK = "shop> ";

  private record Line(String node, String text) {}

  private final long startedAt = System.nanoTime();
  private final Server server = Server.start();
  private final String database = server.createDatabase();
  private final JdbcTemplate jdbc =
      new JdbcTemplate(
          new DriverManagerDataSource(server.url(database), server.user(), server.password()));
  private final Map<String, ChildJvm> nodes = new TreeMap<>();
  private final BlockingQueue<Line> lines = new LinkedBlockingQueue<>();
  private final Map<String, Integer> ports = new TreeMap<>();
  private final String jar;
  private final boolean stay;
  private volatile boolean quiet;

  private Demo(String jar, boolean stay) {
    this.jar = jar;
    this.stay = stay;
  }

  /** The first argument is the sample's jar. */
  public static void main(String[] arguments) throws InterruptedException, IOException {
    List<String> options = List.of(arguments).subList(1, arguments.length);
    if (!options.isEmpty() && !options.equals(List.of("--stay"))) {
      System.err.println("Usage: ./demo [--stay]");
      System.exit(2);
    }
    boolean onceEach;
    try (Demo demo = new Demo(arguments[0], !options.isEmpty())) {
      onceEach = demo.run();
      if (demo.stay) {
        demo.stayUp();
      }
    }
    System.exit(onceEach ? 0 : 1);
  }

  private boolean run() throws InterruptedException {
    say(
        "demo",
        "starting three nodes on "
            + server.version()
            + ", with a digest due every "
            + PERIOD_SECONDS
            + " s");
    List.of("node-1", "node-2", "node-3").forEach(this::start);
    for (int i = 0; i < nodes.size(); i++) {
      awaitLine("migration");
    }
    for (int i = 0; i < 2; i++) {
      awaitLine("sends the digest");
    }

    jdbc.batchUpdate(
        "INSERT INTO subscriber VALUES (?)",
        IntStream.range(1, SUBSCRIBERS)
            .mapToObj(i -> new Object[] {"guest" + i + "@example.com"})
            .toList());
    String victim = awaitLine("to " + SUBSCRIBERS + " subscriber").node();
    Thread.sleep(1000);
    nodes.remove(victim).close();
    say("demo", "killed " + victim + " with SIGKILL, a second into its long run");
    awaitLine("in attempt 2");
    jdbc.update("DELETE FROM subscriber WHERE address LIKE 'guest%'");
    for (int i = 0; i < 2; i++) {
      awaitLine("to 1 subscriber");
    }
    Thread.sleep(500);
    quiet = true;

    System.out.printf("%n%-18s%8s%8s%16s%n", "From the database", "runs", "mails", "sent again");
    long repeats = count("digest");
    count("unlocked digest");
    int migrations = jdbc.queryForObject("SELECT COUNT(*) FROM migration", Integer.class);
    System.out.printf("%-18s%8d%n%n", "migration", migrations);
    int guests =
        jdbc.queryForObject("SELECT COUNT(*) FROM mail WHERE address LIKE 'guest%'", Integer.class);
    boolean billedOnce =
        jdbc.queryForObject(
            "SELECT COUNT(*) > 0 AND COUNT(*) = COUNT(DISTINCT address, issued_at) FROM invoice",
            Boolean.class);
    boolean onceEach = repeats == 0 && migrations == 1 && guests == SUBSCRIBERS - 1 && billedOnce;
    System.out.println(
        onceEach
            ? "Another node finished the killed node's run, and every mail was sent once."
            : "FAILED: a locked run was repeated, or left unfinished.");
    return onceEach;
  }

  /** Until Enter is pressed. Where there is no input, until the process is ended. */
  private void stayUp() throws IOException, InterruptedException {
    ports.keySet().stream().filter(node -> !nodes.containsKey(node)).toList().forEach(this::start);
    awaitLine("migration");
    System.out.printf("%nThe status page, with its buttons on:%n");
    ports.forEach(
        (node, port) ->
            System.out.printf(
                "  %s  http://127.0.0.1:%s/actuator/namedlocks  (process %s)%n",
                node, port, nodes.get(node).pid()));
    System.out.println("You may kill a node, and the others go on. Press Enter to stop.");
    if (System.in.read() < 0) {
      Thread.currentThread().join();
    }
  }

  private void start(String node) {
    List<String> arguments =
        List.of(
            // One node runs the code that Spring generated ahead of time, which has no buttons.
            "-Dspring.aot.enabled=" + (node.endsWith("3") && !stay),
            "-jar",
            jar,
            "--spring.application.name=" + node,
            "--spring.datasource.url=" + server.url(database),
            "--spring.datasource.username=" + server.user(),
            "--spring.datasource.password=" + server.password(),
            "--server.port=" + ports.computeIfAbsent(node, key -> Programs.freePort()),
            "--management.endpoint.namedjobs.access=" + (stay ? "unrestricted" : "none"),
            "--shop.invoices.cron=*/" + 2 * PERIOD_SECONDS + " * * * * *",
            "--shop.digest.cron=" + CRON,
            "--shop.unlocked-digest.cron=" + CRON,
            "--logging.level.root=warn",
            // Behind Connector/J, Hibernate takes MariaDB for MySQL 5.5, and warns of it.
            "--logging.level.org.hibernate=error",
            "--logging.level.io.github.namedlock.sample=info",
            "--logging.pattern.console=" + MARK + "%msg%n");
    nodes.put(
        node,
        new ChildJvm(
            arguments,
            output -> {
              if (output.startsWith(MARK)
                  && !output.startsWith(MARK + "Start")
                  && !output.startsWith(MARK + "No active profile")) {
                if (!quiet) {
                  say(node, output.substring(MARK.length()));
                }
                lines.add(new Line(node, output));
              }
            }));
  }

  private Line awaitLine(String text) throws InterruptedException {
    Instant deadline = Instant.now().plusSeconds(90);
    while (Instant.now().isBefore(deadline)) {
      nodes.values().forEach(ChildJvm::requireAlive);
      Line line = lines.poll(1, SECONDS);
      if (line != null && line.text().contains(text)) {
        return line;
      }
    }
    throw new IllegalStateException(
        "No node said '"
            + text
            + "'. Their last output:\n"
            + nodes.values().stream().map(ChildJvm::lastOutput).toList());
  }

  /** Prints a row of the table, and returns how many mails repeated an earlier one. */
  private long count(String subject) {
    String run = "issued_at DIV " + PERIOD_SECONDS * 1000;
    return jdbc.queryForObject(
        "SELECT COUNT(DISTINCT "
            + run
            + "), COUNT(*), COUNT(*) - COUNT(DISTINCT "
            + run
            + ", address) FROM mail WHERE subject = ?",
        (row, number) -> {
          System.out.printf(
              "%-18s%8d%8d%16d%n", subject, row.getLong(1), row.getLong(2), row.getLong(3));
          return row.getLong(3);
        },
        subject);
  }

  private void say(String who, String what) {
    System.out.printf(
        Locale.ROOT, "%5.1f s  %-7s %s%n", (System.nanoTime() - startedAt) / 1e9, who, what);
  }

  @Override
  public void close() {
    nodes.values().forEach(ChildJvm::close);
    try (server) {
      server.execute("DROP DATABASE " + database);
    }
  }
}
