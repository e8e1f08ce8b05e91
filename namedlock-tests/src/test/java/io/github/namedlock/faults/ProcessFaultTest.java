package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.since;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

/** Nodes that are killed or frozen. The bounds are tight, so nothing else runs meanwhile. */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
@Tag("any-boot")
@Tag("slow")
class ProcessFaultTest extends ServerTest {
  private static final Duration LEASE_AND_A_SECOND = Duration.ofSeconds(4);

  private NamedLocks locks;
  private Counter counter;

  @BeforeEach
  void startLocalNode() {
    outsider.createCounter();
    App node = app(Counter.class).with("namedlock.lease=3").start();
    locks = node.locks();
    counter = node.get(Counter.class);
  }

  private ChildNode child(String url) {
    return closeLater(new ChildNode(server, url));
  }

  /** Increments once the lock is free, and returns when the locked work started. */
  private Task<Long> waiter() {
    return inThread(
        () ->
            locks.call(
                "counter",
                () -> {
                  long startedAt = System.nanoTime();
                  counter.increment(() -> {});
                  return startedAt;
                }));
  }

  /** No lease or timeout can end during this test, so only the death can free the lock. */
  @Test
  void theServerHandsADeadHoldersLockToTheSessionThatWaitsForIt() throws Exception {
    ChildNode holder =
        closeLater(new ChildNode(server, server.url(database), "namedlock.lease=1h"));
    holder.tell("increment", "inside");
    Task<Long> grantedTo =
        inThread(
            () ->
                locks.call(
                    "counter",
                    LockOptions.defaults().withTimeout(Duration.ofHours(1)),
                    () -> {
                      counter.increment(() -> {});
                      return outsider.holder("counter");
                    }));
    List<Long> waiting = new ArrayList<>();
    eventually(() -> assertThat(waiting.addAll(outsider.waiting())).isTrue());
    assertThat(grantedTo.isDone()).isFalse();
    holder.close();
    assertThat(waiting).containsExactly(grantedTo.result());
    assertThat(outsider.total()).isOne();
  }

  @Test
  void aFrozenHolderLosesItsLockAfterTheLeaseAndCannotCommitOnWaking() throws Exception {
    ChildNode holder = child(server.url(database));
    holder.tell("increment", "inside");
    holder.jvm.signal("STOP");
    long frozenAt = System.nanoTime();
    assertThat(Duration.ofNanos(waiter().result() - frozenAt)).isLessThan(LEASE_AND_A_SECOND);
    counter.increment(() -> {});
    holder.jvm.signal("CONT");
    holder.tell("go", "NamedLockLostException");
    assertThat(outsider.total()).isEqualTo(2);
  }

  @Test
  void aHolderFrozenBetweenFenceAndCommitLetsGoAfterTheLease() throws Exception {
    Relay relay = relay();
    ChildNode holder = child(server.url(database, relay));
    holder.tell("increment", "inside");
    CompletableFuture<Long> frozenAt = new CompletableFuture<>();
    // The fence statement is on its way and will pass. Its answer finds the node frozen.
    onStatement(
        relay,
        "@namedlock_wait_timeout=@@wait_timeout",
        () -> {
          holder.jvm.signal("STOP");
          // A busy JVM can run on for a moment after the signal, long enough to send the commit.
          relay.set(Relay.Mode.STALL_ANSWERS);
          frozenAt.complete(System.nanoTime());
        });
    holder.jvm.send("go");
    frozenAt.join();
    eventually(() -> assertThat(outsider.isGuardFree("counter")).isFalse());
    outsider.killHolder("counter");
    Duration wait = Duration.ofNanos(waiter().result() - frozenAt.join());
    assertThat(wait)
        .as("the guard keeps the next holder out")
        .isBetween(Duration.ofSeconds(2), LEASE_AND_A_SECOND);
    relay.set(Relay.Mode.PASS);
    holder.jvm.signal("CONT");
    assertThat(holder.next()).isNotEqualTo("committed");
    assertThat(outsider.total()).isOne();
  }

  @Test
  void frozenWaitersDoNotEachTakeALease() throws Exception {
    List<ChildNode> nodes = Stream.generate(() -> child(server.url(database))).limit(3).toList();
    nodes.get(0).tell("increment", "inside");
    nodes.subList(1, 3).forEach(node -> node.jvm.send("increment"));
    eventually(() -> assertThat(outsider.waiting()).hasSize(2));
    nodes.forEach(node -> node.jvm.signal("STOP"));
    long frozenAt = System.nanoTime();
    waiter().result();
    assertThat(since(frozenAt)).isLessThan(LEASE_AND_A_SECOND.plusSeconds(1));
  }

  @Test
  void theLeaderChangesWhenItsNodeIsKilledOrItsSessionIs() throws Exception {
    ChildNode first = child(server.url(database));
    ChildNode second = child(server.url(database));
    first.tell("lead", "granted");
    second.jvm.send("lead");
    outsider.awaitWaiter();
    second.tell("ping", "pong");
    first.close();
    assertThat(second.next()).isEqualTo("granted");
    outsider.killHolder("leader");
    assertThat(second.next()).isEqualTo("revoked");
    assertThat(second.next()).isEqualTo("granted");
  }
}
