package io.github.namedlock.internal.core;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.LockOptions;
import io.github.namedlock.internal.server.InProcessServer;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.ServerSettings;
import io.github.namedlock.internal.server.Tap;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;

/** Engines on one in-process server, with a tap on their statements. */
@Timeout(90)
abstract class EngineTest {

  static final Duration PATIENT = Duration.ofSeconds(30);

  final InProcessServer server = new InProcessServer();
  final LockConnection onlooker = server.open("");
  private final List<LockEngine> nodes = new ArrayList<>();

  LockEngine node() {
    return node(() -> (commands, real) -> real.accept(commands));
  }

  /** Each session gets a tap of its own. */
  LockEngine node(Supplier<Tap> taps) {
    return node(() -> taps.get().around(server.open("")), 8, "node", new LibraryThreads());
  }

  LockEngine node(
      LockConnection.Factory factory, int maxConnections, String name, LibraryThreads threads) {
    ServerSettings settings =
        new ServerSettings(factory, new Lease(Duration.ofSeconds(15)), maxConnections, () -> name);
    LockEngine node = new LockEngine(settings, 10_000, threads);
    nodes.add(node);
    return node;
  }

  @AfterEach
  void closeNodes() {
    nodes.forEach(LockEngine::close);
  }

  static LockRequest request(Duration timeout, String... names) {
    return request(LockOptions.defaults(), timeout, names);
  }

  static LockRequest request(LockOptions options, Duration timeout, String... names) {
    return new LockRequest(
        Stream.of(names).map(name -> new LockRequest.Name(name, "label")).toList(),
        options,
        timeout);
  }

  /** Makes a call on this thread, as {@code Locker} does, and returns it whatever its outcome. */
  static Acquisition call(LockEngine node, LockRequest request) {
    Acquisition acquisition = node.acquisition(request);
    acquisition.plan();
    acquisition.await();
    return acquisition;
  }

  static LockScope acquire(LockEngine node, String... names) {
    LockScope scope = call(node, request(PATIENT, names)).scope();
    assertThat(scope.holds()).hasSize(names.length);
    return scope;
  }

  static void leave(LockScope scope) {
    scope.close(true);
    scope.awaitReleases();
    assertThat(scope.loss()).isNull();
  }

  long holder(String name) {
    LockCommand peek = LockCommand.peek(name);
    onlooker.run(List.of(peek));
    return peek.answer();
  }
}
