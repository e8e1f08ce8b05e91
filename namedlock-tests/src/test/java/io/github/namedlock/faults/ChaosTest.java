package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.support.Outsider;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.ChildJvm;
import io.github.namedlock.testkit.OwnServer;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Three nodes work under every kind of lock, as {@link Bookkeeper} says, in a seeded mix of faults.
 * Each read-modify-write booking also adds a ledger row, so a lost update shows as fewer in the
 * totals than there are rows. They also run the jobs of {@link Billers}.
 */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
@Timeout(value = 2, unit = TimeUnit.HOURS)
@Tag("any-boot")
@Tag("slow")
class ChaosTest extends ServerTest {
  private static final Duration LENGTH = Duration.ofSeconds(Long.getLong("chaos.seconds", 6));
  private static final int FEWEST_FAULTS = Integer.getInteger("chaos.faults", 0);
  private static final long SEED = Long.getLong("chaos.seed", 1);

  /** The rows of exclusive holders, writers, leaders, readers and holders of permits, and jobs. */
  private static final List<String> WORK =
      List.of(
          "ledger WHERE account < 3",
          "ledger WHERE account = 3",
          "ledger WHERE account = 4",
          "audit",
          "visit",
          "invoice WHERE job = 'quick'",
          "invoice WHERE job = 'steady'",
          "invoice WHERE job = 'split'");

  private static final List<String> NAMES =
      List.of(
          "account:1",
          "account:2",
          "journal",
          "clerk",
          "desk",
          "quick",
          "steady",
          "split:part-1",
          "split:part-6");

  private final Random random = new Random(SEED);
  private final List<Relay> relays = new ArrayList<>();
  private final List<ChildNode> nodes = new ArrayList<>();
  private final Map<String, Integer> faults = new TreeMap<>();
  private final Map<String, Map.Entry<Instant, Runnable>> lasting = new HashMap<>();
  private OwnServer own;

  @Override
  protected Server server() {
    own = closeLater(OwnServer.start());
    return own;
  }

  @Test
  void noUpdateIsLostAndEveryNameEndsFree() throws Exception {
    startNodes("namedlock.tables=create");
    Instant start = Instant.now();
    List<String> ownTrouble =
        List.of("block-log", "overflow account:1", "fill-heap 500", "unblock-log");
    ownTrouble.forEach(nodes.get(0).jvm::send);
    for (Instant end = Instant.now().plus(LENGTH);
        Instant.now().isBefore(end) || faultCount() < FEWEST_FAULTS;
        sleep(5 + random.nextInt(30))) {
      heal(Instant.now());
      nodes.forEach(node -> node.jvm.requireAlive());
      inject(random.nextInt(3));
    }
    heal(Instant.MAX);
    Duration length = Duration.between(start, Instant.now());
    for (String rows : WORK) {
      long before = count("COUNT(*) FROM %s." + rows);
      eventually(
          () ->
              assertThat(count("COUNT(*) FROM %s." + rows))
                  .as("%s after the faults", rows)
                  .isGreaterThan(before));
    }
    eventually(() -> assertThat(mostVisitsAtOnce()).isGreaterThan(1));
    for (ChildNode node : nodes) {
      node.jvm.send("stop");
      node.skipUntil("stopped");
    }
    System.out.printf(
        "Chaos on %s, seed %d, %s: %d faults %s, rows %s, %d lost%n",
        own.version(),
        SEED,
        length,
        faultCount(),
        faults,
        WORK.stream().map(rows -> rows + ": " + count("COUNT(*) FROM %s." + rows)).toList(),
        lostUpdates());
    assertThat(lostUpdates()).as(this::bookingsOfOneTotal).isZero();
    assertThat(count("COUNT(*) FROM %s.audit WHERE moved <> 0"))
        .as("reads beside a writer")
        .isZero();
    assertThat(mostVisitsAtOnce()).isEqualTo(2);
    eventually(() -> assertThat(holders()).isEmpty());
    assertEachRunCommittedOnceOrWasSuperseded();
  }

  private int faultCount() {
    return faults.values().stream().mapToInt(n -> n).sum();
  }

  /** The jobs go on meanwhile, so this is about the runs that were due before it was called. */
  private void assertEachRunCommittedOnceOrWasSuperseded() {
    String due =
        "due < '"
            + outsider.sql.queryForObject("SELECT CONCAT(UTC_TIMESTAMP(6))", String.class)
            + "'";
    eventually(
        () ->
            assertThat(
                    rows(
                        "* FROM %s.namedlock_run WHERE state IN ('WAITING', 'RUNNING') AND " + due))
                .isEmpty());
    System.out.println(
        "Runs: "
            + rows(
                "job, state, COUNT(*) runs, SUM(attempt > 1) retried FROM %s.namedlock_run WHERE "
                    + due
                    + " GROUP BY job, state"));
    assertThat(rows("job, due, part FROM %s.invoice GROUP BY job, due, part HAVING COUNT(*) > 1"))
        .as("committed twice")
        .isEmpty();
    assertThat(
            rows(
                "r.job, r.due, r.part, state, outcome FROM %s.namedlock_run r LEFT JOIN %s.invoice"
                    + " i USING (job, due, part) WHERE r."
                    + due
                    + " AND state <> IF(i.job IS NULL, 'SUPERSEDED', 'DONE')"))
        .as("neither done with its invoice, nor superseded without one")
        .isEmpty();
    assertThat(
            rows(
                "* FROM %s.invoice LEFT JOIN %s.namedlock_run USING (job, due, part) WHERE state IS"
                    + " NULL"))
        .as("with no row")
        .isEmpty();
    assertThat(
            rows(
                "* FROM %s.namedlock_run r WHERE state = 'SUPERSEDED' AND NOT EXISTS (SELECT 1 FROM"
                    + " %s.namedlock_run later WHERE later.run_key = r.run_key AND later.part ="
                    + " r.part AND later.run_number > r.run_number AND later.attempt > 0)"))
        .as("superseded by nothing")
        .isEmpty();
  }

  private List<Map<String, Object>> rows(String select) {
    return outsider.sql.queryForList("SELECT " + select.replace("%s", database));
  }

  private long mostVisitsAtOnce() {
    return count(
        "MAX(inside) FROM (SELECT SUM(step) OVER (ORDER BY moment, step) inside FROM (SELECT came"
            + " moment, 1 step FROM %s.visit UNION ALL SELECT went, -1 FROM %s.visit) steps) sums");
  }

  /** The session of each lock, gate and slot that is in use. */
  private List<Long> holders() {
    return Stream.concat(slotHolders().stream(), nameHolders().stream()).toList();
  }

  private List<Long> slotHolders() {
    List<Long> holders = new ArrayList<>(outsider.slotHolders("desk", 'p', 2));
    holders.addAll(outsider.slotHolders("journal", 'r', 64));
    return holders;
  }

  private List<Long> nameHolders() {
    String each =
        NAMES.stream()
            .map(name -> "IS_USED_LOCK('%s:" + name + "')")
            .collect(Collectors.joining(","));
    return rows(each).get(0).values().stream()
        .filter(Objects::nonNull)
        .map(id -> ((Number) id).longValue())
        .toList();
  }

  @Test
  void withoutTheFenceKilledSessionsLoseUpdates() {
    startNodes("unfenced=true");
    eventually(
        () -> {
          killHolder("");
          assertThat(lostUpdates()).isPositive();
        });
  }

  private void startNodes(String... properties) {
    outsider.createCounter();
    Stream.of(
            "INSERT INTO %s.counter VALUES (4, 0)",
            "CREATE TABLE %s.ledger (id INT AUTO_INCREMENT PRIMARY KEY, account INT, seen INT, node"
                + " BIGINT, at DATETIME(3) DEFAULT NOW(3))",
            "CREATE TABLE %s.audit (moved INT)",
            "CREATE TABLE %s.invoice (job VARCHAR(10), due DATETIME(6), part INT, KEY (job, due))",
            "CREATE TABLE %s.visit (came DATETIME(6), went DATETIME(6))")
        .forEach(sql -> outsider.sql.execute(sql.replace("%s", database)));
    for (int i = 0; i < 3; i++) {
      relays.add(relay());
      nodes.add(startNode(i, properties));
    }
    eventually(() -> assertThat(outsider.sessions()).hasSizeGreaterThan(18));
  }

  private ChildNode startNode(int i, String... properties) {
    String[] all =
        Stream.concat(
                Stream.of(properties),
                Stream.of(
                    "-Xmx64m",
                    "spring.datasource.hikari.maximum-pool-size=8",
                    "spring.task.scheduling.pool.size=3",
                    "spring.datasource.hikari.connection-timeout=1000"))
            .toArray(String[]::new);
    ChildNode node = closeLater(new ChildNode(server, server.url(database, relays.get(i)), all));
    node.jvm.send("book");
    return node;
  }

  private void inject(int i) {
    int roll = random.nextInt(10_000);
    int millis = random.nextInt(4) == 0 ? 3500 : random.nextInt(800);
    if (roll < 6000) {
      count("KILL", killHolder(""));
    } else if (roll < 8500) {
      count("KILL QUERY", killHolder("QUERY "));
    } else if (roll < 9300) {
      List<Long> all = outsider.sessions();
      count("KILL of any session", !all.isEmpty() && kill("", all.get(roll % all.size())));
    } else if (roll < 9400) {
      nodes.get(i).jvm.send("overflow account:" + (1 + roll % 2));
      count("stack overflows inside a call", true);
    } else if (roll < 9440) {
      ChildNode node = nodes.get(i);
      last(
          "process " + i,
          "log blocked",
          millis,
          () -> node.jvm.send("block-log"),
          () -> node.jvm.send("unblock-log"));
    } else if (roll < 9460) {
      last(
          "process " + i,
          "heap full",
          millis + 1000,
          () -> nodes.get(i).jvm.send("fill-heap " + millis),
          () -> {});
    } else if (roll < 9700) {
      relays.get(i).cut();
      count("cut", true);
    } else if (roll < 9820) {
      Relay.Mode mode =
          List.of(
                  Relay.Mode.STALL,
                  Relay.Mode.STALL_REQUESTS,
                  Relay.Mode.STALL_ANSWERS,
                  Relay.Mode.REFUSE)
              .get(roll % 4);
      last(
          "network " + i,
          mode.name(),
          millis,
          () -> relays.get(i).set(mode),
          () -> relays.get(i).set(Relay.Mode.PASS));
    } else if (roll < 9960) {
      ChildJvm jvm = nodes.get(i).jvm;
      last("process " + i, "SIGSTOP", millis, () -> jvm.signal("STOP"), () -> jvm.signal("CONT"));
    } else if (roll < 9980) {
      last(
          "process " + i,
          "SIGKILL",
          0,
          nodes.get(i)::close,
          () -> nodes.set(i, startNode(i, "namedlock.tables=create")));
    } else if (roll < 9992) {
      last("server", "read-only", 1200, () -> setReadOnly("ON"), () -> setReadOnly("OFF"));
    } else {
      own.kill();
      own.resume();
      outsider = closeLater(new Outsider(own, database));
      count("server restart", true);
    }
  }

  private void setReadOnly(String value) {
    own.execute("SET GLOBAL read_only = " + value);
  }

  /** Starts a fault that lasts, unless its subject is suffering from one already. */
  private void last(String subject, String fault, int millis, Runnable start, Runnable end) {
    if (lasting.putIfAbsent(subject, Map.entry(Instant.now().plusMillis(millis), end)) == null) {
      start.run();
      count(fault, true);
    }
  }

  private void heal(Instant now) {
    lasting
        .values()
        .removeIf(
            fault -> {
              if (fault.getKey().isAfter(now)) {
                return false;
              }
              fault.getValue().run();
              return true;
            });
  }

  private boolean killHolder(String what) {
    int choice = random.nextInt(1000);
    // Asking after the slots takes an emulated server long, which would thin the faults out.
    List<Long> holders = choice < 200 ? slotHolders() : nameHolders();
    return !holders.isEmpty() && kill(what, holders.get(choice % holders.size()));
  }

  private boolean kill(String what, long session) {
    return catchThrowable(() -> outsider.sql.execute("KILL " + what + session)) == null;
  }

  private void count(String fault, boolean happened) {
    faults.merge(fault, happened ? 1 : 0, Integer::sum);
  }

  private long count(String select) {
    return outsider.sql.queryForObject("SELECT " + select.replace("%s", database), Long.class);
  }

  /** The bookings that read the same total, which say who overwrote whom. */
  private String bookingsOfOneTotal() {
    return rows("* FROM %s.ledger WHERE (account, seen) IN (SELECT account, seen FROM %s.ledger"
            + " GROUP BY account, seen HAVING COUNT(*) > 1) LIMIT 40")
        .toString();
  }

  private long lostUpdates() {
    return count("(SELECT COUNT(*) FROM %s.ledger) - (SELECT SUM(total) FROM %s.counter)");
  }
}
