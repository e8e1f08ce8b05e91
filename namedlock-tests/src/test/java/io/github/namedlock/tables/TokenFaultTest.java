package io.github.namedlock.tables;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.OwnServer;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tokens under faults, and what they cost. */
@Tag("any-boot")
class TokenFaultTest extends TablesTest {
  private static final LockOptions PATIENT =
      LockOptions.defaults().withTimeout(Duration.ofSeconds(30)).withInterruptOnLoss(false);

  @Test
  void aTokenThatIsDrawnAfterTheLockHasGoneIsDiscarded() {
    Relay relay = relay();
    App stale = node(relay).start();
    App next = node().start();
    AtomicLong nextToken = new AtomicLong();
    onStatement(
        relay,
        "LAST_INSERT_ID",
        () -> {
          outsider.killHolder("export");
          nextToken.set(next.locks().call("export", next.locks()::token));
        });
    HeldLock lock = stale.locks().acquire("export", PATIENT);
    assertThatThrownBy(lock::token).isInstanceOf(NamedLockLostException.class);
    assertThat(count("last_token FROM %s.namedlock_token"))
        .as("the stale holder's would have been greater")
        .isGreaterThan(nextToken.get());
    assertThatThrownBy(lock::close).isInstanceOf(NamedLockLostException.class);
  }

  @Test
  void tokensRiseAcrossKilledSessionsARestartOfTheServerAndANewTable() {
    OwnServer own = closeLater(OwnServer.start());
    String ownDatabase = own.createDatabase();
    String url = own.url(ownDatabase);
    List<NamedLocks> nodes =
        Stream.generate(() -> node().on(own, url).start().locks()).limit(2).toList();
    List<Long> tokens = new ArrayList<>();
    for (int turn = 0; turn < 8; turn++) {
      NamedLocks locks = nodes.get(turn % 2);
      HeldLock lock = locks.acquire("export", PATIENT);
      tokens.add(lock.token());
      if (turn == 3) {
        own.kill();
        own.resume();
      } else {
        own.execute("KILL " + locks.holder("export").orElseThrow().connectionId());
      }
      assertThatThrownBy(lock::close).isInstanceOf(NamedLockLostException.class);
    }
    // Of three new tables, two are mostly made within one second.
    for (int table = 0; table < 3; table++) {
      own.execute("DROP TABLE " + ownDatabase + ".namedlock_token");
      NamedLocks fresh = node().on(own, url).start().locks();
      tokens.add(fresh.call("export", PATIENT, fresh::token));
    }
    assertThat(tokens).isSorted().doesNotHaveDuplicates();
  }

  @Test
  void aCallerThatDrawsNoneSendsWhatItWouldWithoutTables() {
    List<List<String>> sent = new ArrayList<>();
    for (String tables : List.of("none", "create")) {
      Relay relay = relay();
      App node = node(relay).with("namedlock.tables=" + tables).start();
      Runnable call = () -> node.locks().run("export", () -> node.inTransaction(() -> {}));
      call.run();
      List<String> statements = new CopyOnWriteArrayList<>();
      relay.onRequest(
          packet -> {
            String text = new String(packet, ISO_8859_1);
            // A heartbeat may come in between, or share a statement.
            if (text.contains("export") || text.contains("namedlock_")) {
              statements.add(
                  text.contains("namedlock_run") || text.contains("namedlock_token")
                      ? text
                      : "lock");
            }
            return packet;
          });
      call.run();
      sent.add(List.copyOf(statements));
    }
    assertThat(sent.get(1)).isEqualTo(sent.get(0)).containsOnly("lock");
  }

  @ParameterizedTest
  @MethodSource("io.github.namedlock.faults.SessionFaultTest#threads")
  void anInterruptedThreadGetsItsTokenAndKeepsItsFlag(ThreadFactory threads) {
    NamedLocks locks = node().start().locks();
    Callable<Long> interrupted =
        () -> {
          try (HeldLock lock = locks.acquire("export")) {
            Thread.currentThread().interrupt();
            long token = lock.token();
            assertThat(Thread.interrupted()).isTrue();
            return token;
          }
        };

    // The first opens a connection, and the second finds it idle.
    long first = new Task<>(threads, interrupted).result();

    assertThat(new Task<>(threads, interrupted).result()).isGreaterThan(first);
  }
}
