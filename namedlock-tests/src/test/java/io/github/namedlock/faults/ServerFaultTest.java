package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.since;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.Outsider;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.OwnServer;
import io.github.namedlock.testkit.Server;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** A server that restarts, turns read-only or is unfit for locks. */
@Execution(ExecutionMode.SAME_THREAD)
@Tag("any-boot")
class ServerFaultTest extends ServerTest {
  private static OwnServer own;

  @BeforeAll
  static void startServer() {
    own = OwnServer.start();
  }

  @AfterAll
  static void stopServer() {
    own.close();
  }

  @Override
  protected Server server() {
    return own;
  }

  @EnableScheduling
  static class Nightly {
    @Autowired AtomicInteger runs;

    @Scheduled(cron = "${cron}", zone = "UTC")
    @MysqlNamedLock("nightly")
    void run() {
      runs.incrementAndGet();
    }
  }

  @Test
  void nothingRunsWhileTheServerIsDownAndTheMissedRunHappensOnceAfter() {
    App node = app().start();
    Holder holder = hold(node, "a");
    own.kill();
    AtomicInteger runs = new AtomicInteger();
    ZonedDateTime due = ZonedDateTime.now(ZoneOffset.UTC).plusSeconds(7);
    for (int i = 0; i < 2; i++) {
      app(Nightly.class)
          .bean("runs", AtomicInteger.class, runs)
          .with("cron=%d %d %d * * *".formatted(due.getSecond(), due.getMinute(), due.getHour()))
          .start();
    }
    await(holder.interrupted);
    assertThat(holder.leave()).isInstanceOf(NamedLockLostException.class);
    long start = System.nanoTime();
    assertThatThrownBy(() -> node.locks().acquire("a", Duration.ofSeconds(1)))
        .isInstanceOf(NamedLockUnavailableException.class);
    assertThatThrownBy(() -> node.locks().tryAcquire("a"))
        .isInstanceOf(NamedLockUnavailableException.class);
    assertThat(since(start)).isBetween(Duration.ofSeconds(1), Duration.ofSeconds(3));
    Task<Object> patient = inThread(() -> node.locks().acquire("a", Duration.ofMinutes(2)).close());
    eventually(() -> assertThat(Instant.now()).isAfter(due.toInstant().plusSeconds(1)));
    assertThat(runs).hasValue(0);
    own.resume();
    patient.result();
    eventually(() -> assertThat(runs).hasValue(1));
    sleep(1500);
    assertThat(runs).hasValue(1);
  }

  @Test
  void holdersLoseTheirLocksWhenTheServerTurnsReadOnly() {
    App node = app().start();
    Holder holder = hold(node, "a");
    own.execute("SET GLOBAL read_only = ON");
    try {
      await(holder.interrupted);
      assertThat(holder.leave())
          .isInstanceOf(NamedLockLostException.class)
          .hasMessageContaining("read-only");
      assertThatThrownBy(() -> node.locks().acquire("a", Duration.ofDays(1)))
          .isInstanceOf(NamedLockUnavailableException.class)
          .hasMessageContaining("read-only");
      assertThatThrownBy(app(Counter.class)::start)
          .isInstanceOf(InvalidLockException.class)
          .hasMessageContaining("read-only");
    } finally {
      own.execute("SET GLOBAL read_only = OFF");
    }
    // An attempt to reconnect that began before this would still be refused.
    LockClient sessions = ((Locker) node.locks()).engine().client();
    eventually(() -> assertThat(sessions.current()).isNotNull());
    node.locks().run("a", () -> assertThat(outsider.isFree("a")).isFalse());
  }

  @Test
  void aTransactionOnAnotherServerIsCheckedOnTheLockSession() {
    String data = SHARED.createDatabase();
    closeLater(() -> SHARED.execute("DROP DATABASE " + data));
    Outsider rows = closeLater(new Outsider(SHARED, data));
    rows.createCounter();
    Counter counter =
        app(Counter.class)
            .on(SHARED, SHARED.url(data))
            .with(
                "namedlock.datasource.url=" + own.url(database),
                "namedlock.datasource.username=" + own.user(),
                "namedlock.datasource.password=" + own.password())
            .start()
            .get(Counter.class);
    assertThatThrownBy(() -> counter.incrementUndisturbed(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class);
    counter.increment(() -> {});
    assertThatThrownBy(() -> counter.incrementUndisturbed(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(rows.total()).isOne();
  }

  @Test
  void multiPrimaryGroupReplicationIsRefused() {
    assumeFalse(isMariaDb(), "Group Replication is MySQL's");
    own.execute(
        "INSTALL PLUGIN group_replication SONAME 'group_replication.so'",
        "SET GLOBAL group_replication_group_name = '" + UUID.randomUUID() + "'");
    closeLater(() -> own.execute("UNINSTALL PLUGIN group_replication"));
    app(Counter.class).start();
    own.execute("SET GLOBAL group_replication_single_primary_mode = OFF");
    assertThatThrownBy(app(Counter.class)::start)
        .hasMessageContaining("multi-primary")
        .hasMessageContaining("namedlock.single-writer");
  }
}
