package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A node whose own JVM is in trouble: its holders are told, or their locks stay held. */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
@Tag("any-boot")
@Tag("slow")
class JvmTroubleTest extends ServerTest {

  private static final Path PRLIMIT = Path.of("/usr/bin/prlimit");

  private ChildNode node;
  private Long session;

  private void startHolder(String... properties) throws InterruptedException {
    node = closeLater(new ChildNode(server, server.url(database), properties));
    node.tell("hold held", "holding true");
    session = outsider.holder("held");
  }

  private void assertKeptFor(long millis) throws InterruptedException {
    sleep(millis);
    node.tell("ping", "pong");
    assertThat(outsider.holder("held")).isEqualTo(session);
  }

  private void assertToldOfAKill() throws InterruptedException {
    outsider.killHolder("held");
    assertThat(node.next()).startsWith("told");
  }

  @Test
  void aHeapThatIsFullForTwoSecondsCostsNoLock() throws Exception {
    startHolder("-Xmx64m", "namedlock.lease=8");

    node.jvm.send("fill-heap 2000");
    node.tell("ping", "pong");

    assertKeptFor(8500);
    node.tell("call other", "done");
    assertToldOfAKill();
    node.tell("call held", "done");
  }

  @Test
  void ifTheHeapStaysFullTheHolderIsToldBeforeTheServerFreesItsLock() throws Exception {
    startHolder("-Xmx64m", "namedlock.lease=6");

    node.jvm.send("half-a-line");
    node.jvm.send("fill-heap 8000");
    assertThat(outsider.getLock("held", 30)).isOne();
    long takenAt = System.currentTimeMillis();

    assertThat(Long.parseLong(node.next().replace("told ", ""))).isLessThan(takenAt);
    outsider.release("held");
    node.tell("call held", "done");
  }

  @ParameterizedTest
  @ValueSource(strings = {"own", "hot"})
  void aCallerWhoseStackOverflowsAnywhereHarmsNoOtherCaller(String name) throws Exception {
    startHolder("namedlock.lease=15");
    List.of("contend hot", "contend hot", "contend cold").forEach(node.jvm::send);

    node.tell("overflow " + name, "overflowed");

    node.tell("stop", "stopped");
    assertKeptFor(0);
    eventually(() -> assertThat(List.of("own", "hot", "cold")).allMatch(outsider::isFree));
    node.tell("call " + name, "done");
  }

  /** Leaves room for everything but another thread's stack. */
  private void limitAddressSpace(boolean tight) throws IOException {
    long kibibytes =
        Long.parseLong(
            Files.readAllLines(Path.of("/proc/" + node.jvm.pid() + "/status")).stream()
                .filter(line -> line.startsWith("VmSize"))
                .findAny()
                .orElseThrow()
                .replaceAll("\\D", ""));
    String limit = tight ? Long.toString((kibibytes + 400 * 1024) * 1024) : "unlimited";
    Programs.run(
        Programs.command(
            PRLIMIT, List.of("--pid", Long.toString(node.jvm.pid()), "--as=" + limit + ":")));
  }

  @Test
  void withNoMoreThreadsLocksAreKeptTakenAndWaitedForAndHoldersAreTold() throws Exception {
    assumeTrue(Files.exists(PRLIMIT), "prlimit is Linux's");
    startHolder("-Xss1g");
    limitAddressSpace(true);
    node.tell("start-thread", "no thread");

    node.tell("call free", "done");
    outsider.take("busy");
    node.jvm.send("call busy");
    sleep(500);
    outsider.release("busy");
    assertThat(node.next()).isEqualTo("done");
    assertKeptFor(3500);
    assertToldOfAKill();
    node.tell("call held", "done");

    limitAddressSpace(false);
    node.tell("start-thread", "started");
    outsider.take("busy");
    node.jvm.send("call busy");
    outsider.awaitWaiter();
    outsider.release("busy");
    assertThat(node.next()).isEqualTo("done");
    assertThat(List.of("free", "busy", "held")).allMatch(outsider::isFree);
  }

  @Test
  void aBlockedLogHoldsUpNoCall() throws Exception {
    startHolder();
    node.jvm.send("block-log");
    node.tell("ping", "pong");

    assertToldOfAKill();
    node.tell("hold held", "holding true");
    session = outsider.holder("held");
    assertKeptFor(3500);
  }
}
