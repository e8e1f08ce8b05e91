package io.github.namedlock.upgrade;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.latch;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.ChildJvm;
import io.github.namedlock.testkit.Relay;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** A node built from an earlier commit meets one of today's, on one server. */
@Execution(ExecutionMode.SAME_THREAD)
@Tag("slow")
@Tag("any-boot")
class RollingDeployTest extends ServerTest {
  /** Add each release's commit here. */
  static final List<String> COMMITS = List.of("754e7c296c8668d84021868598b24fb9899675ef");

  private static final List<String> JOBS = List.of("cron", "fixedRate", "left", "right");

  @ParameterizedTest
  @FieldSource("COMMITS")
  void theyExcludeEachOther(String commit) throws Exception {
    Node earlier = new Node(Builds.of(commit));
    Node today = new Node(Builds.TODAY);
    // The last three are hashed on their way to the server.
    for (String name : List.of("plain", "Größe", "Long".repeat(20), "Key:🔑", "tab\tbed")) {
      assertExcludes(earlier, today, name);
      assertExcludes(today, earlier, name);
    }
  }

  private static void assertExcludes(Node holder, Node other, String name) throws Exception {
    holder.tell("take " + name, "done");
    other.tell("take " + name, "busy");
    holder.tell("release", "done");
  }

  @ParameterizedTest
  @FieldSource("COMMITS")
  void theyHonourEachOthersCommitGuards(String commit) throws Exception {
    outsider.createCounter();
    Node earlier = new Node(Builds.of(commit));
    Node today = new Node(Builds.TODAY);
    assertGuards(earlier, today);
    assertGuards(today, earlier);
    assertThat(outsider.total()).isEqualTo(4);
  }

  /** The lock is lost while a commit is on its way, so only the guard keeps the other node out. */
  private void assertGuards(Node committer, Node other) throws Exception {
    other.tell("ping", "done");
    committer.tell("ping", "done");
    CountDownLatch committing = latch();
    CountDownLatch go = latch();
    committer.relay.onRequest(
        bytes -> {
          if (new String(bytes, UTF_8).toLowerCase(Locale.ROOT).endsWith("commit")) {
            committing.countDown();
            await(go);
          }
          return bytes;
        });
    committer.jvm.send("increment");
    await(committing);
    outsider.killHolder("counter");
    other.tell("take counter", "busy");
    go.countDown();
    committer.expect("done");
    other.tell("increment", "done");
  }

  @ParameterizedTest
  @FieldSource("COMMITS")
  void neitherRepeatsTheOthersScheduledRuns(String commit) throws Exception {
    assertNoRunIsRepeated(commit, "none");
  }

  @ParameterizedTest
  @FieldSource("COMMITS")
  void norDoesItIfOnlyTodaysHasTables(String commit) throws Exception {
    assertNoRunIsRepeated(commit, "create");
  }

  private void assertNoRunIsRepeated(String commit, String tables) throws Exception {
    Node earlier = new Node(Builds.of(commit), "jobs=true");
    Node today = new Node(Builds.TODAY, "jobs=true", "namedlock.tables=" + tables);
    for (Node node : List.of(earlier, today)) {
      node.tell("ping", "done");
      node.awaitRuns(() -> assertThat(node.runs).isNotEmpty());
    }
    assertSkipsWhatTheOtherRan(earlier, today);
    assertSkipsWhatTheOtherRan(today, earlier);
    for (String job : JOBS) {
      assertThat(Stream.of(earlier, today).flatMap(node -> node.due(job, RunOutcome.RAN).stream()))
          .as("runs of %s", job)
          .doesNotHaveDuplicates();
    }
    // A blocked scheduler makes up every run of a fixed rate, so none of those may be missing.
    long lastSecond = Instant.now().getEpochSecond();
    long firstSecond =
        Long.parseLong(
            today.runs.stream()
                .filter(run -> run.startsWith("fixedRate "))
                .findFirst()
                .orElseThrow()
                .split(" ", -1)[2]);
    today.awaitRuns(
        () ->
            assertThat(
                    Stream.of(earlier, today)
                        .flatMap(node -> node.due("fixedRate", RunOutcome.RAN).stream())
                        .map(Long::valueOf))
                .containsAll(LongStream.rangeClosed(firstSecond, lastSecond).boxed().toList()));
  }

  /** A blocked scheduler leaves the runs to the other node, and fires them late once it is free. */
  private static void assertSkipsWhatTheOtherRan(Node blocked, Node other) throws Exception {
    blocked.tell("block", "done");
    for (String job : JOBS) {
      int before = other.due(job, RunOutcome.RAN).size();
      other.awaitRuns(() -> assertThat(other.due(job, RunOutcome.RAN)).hasSizeGreaterThan(before));
    }
    blocked.tell("unblock", "done");
    for (String job : JOBS) {
      blocked.awaitRuns(
          () ->
              assertThat(blocked.due(job, RunOutcome.ELSEWHERE))
                  .as("skipped runs of %s", job)
                  .containsAnyElementsOf(other.due(job, RunOutcome.RAN)));
    }
  }

  /** A {@link NodeMain} in a JVM of its own. */
  private final class Node {
    final Relay relay = relay();
    final Queue<String> runs = new ConcurrentLinkedQueue<>();
    final ChildJvm jvm;
    private final BlockingQueue<String> answers = new LinkedBlockingQueue<>();

    Node(String classPath, String... properties) {
      List<String> arguments = new ArrayList<>(List.of("-cp", classPath, NodeMain.class.getName()));
      arguments.add("spring.datasource.url=" + server.url(database, relay));
      arguments.add("spring.datasource.username=" + server.user());
      arguments.add("spring.datasource.password=" + server.password());
      arguments.addAll(List.of(properties));
      jvm = closeLater(new ChildJvm(arguments, this::hear));
    }

    private void hear(String line) {
      if (line.startsWith(NodeMain.ANSWER)) {
        answers.add(line.substring(NodeMain.ANSWER.length()));
      } else if (line.startsWith(NodeMain.RUN)) {
        runs.add(line.substring(NodeMain.RUN.length()));
      }
    }

    void tell(String command, String answer) throws InterruptedException {
      jvm.send(command);
      expect(answer);
    }

    void expect(String expected) throws InterruptedException {
      String answer;
      while ((answer = answers.poll(100, MILLISECONDS)) == null) {
        jvm.requireAlive();
      }
      assertThat(answer).isEqualTo(expected);
    }

    void awaitRuns(Runnable assertion) {
      eventually(
          () -> {
            jvm.requireAlive();
            assertion.run();
          });
    }

    /** The seconds in which those of a job's runs were due that had this outcome here. */
    List<String> due(String job, RunOutcome outcome) {
      String start = job + " " + outcome + " ";
      return runs.stream()
          .filter(run -> run.startsWith(start))
          .map(run -> run.substring(start.length()))
          .toList();
    }
  }
}
