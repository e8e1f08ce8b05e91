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
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;

/** Engines on one in-process server, with a tap on their statements. */
@Timeout(90)
abstract class EngineTest {

  static final Duration PATIENT = Duration.ofSeconds(30);

  final InProcessServer server = new InProcessServer();
  Duration lease = Duration.ofSeconds(15);
  final LockConnection onlooker = server.open("");
  private final List<LockEngine> nodes = new ArrayList<>();

  LockEngine node() {
    return node(() -> (commands, real) -> real.accept(commands));
  }

  /** Each session gets a tap of its own. */
  LockEngine node(Supplier<Tap> taps) {
    return node(() -> taps.get().around(server.open("")), 8, "node");
  }

  LockEngine node(LockConnection.Factory factory, int maxConnections, String name) {
    ServerSettings settings =
        new ServerSettings(factory, new Lease(lease), maxConnections, () -> name);
    LockEngine node = new LockEngine(settings, 100, new LibraryThreads());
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

  /** How a call ended: with its scope started, or refused. */
  record Call(LockScope scope, RefusedCall refused) {
    String outcome() {
      return refused == null ? "acquired" : refused.outcome();
    }

    String message() {
      return refused.toException().getMessage();
    }
  }

  /** Makes a call on this thread, as {@code Locker} does. */
  static Call call(LockEngine node, LockRequest request) {
    Acquisition acquisition = node.acquisition(request);
    acquisition.plan();
    return new Call(acquisition.scope(), acquisition.await());
  }

  /** Starts a call that has no thread. Completing {@code cancel} cancels it. */
  static CompletableFuture<Call> later(
      LockEngine node, LockRequest request, CompletableFuture<?> cancel) {
    Acquisition acquisition = node.detachedAcquisition(request);
    CompletableFuture<Call> call = new CompletableFuture<>();
    cancel.thenRun(
        node.start(acquisition, refused -> call.complete(new Call(acquisition.scope(), refused)))
            ::cancel);
    return call;
  }

  static CompletableFuture<Call> later(LockEngine node, Duration timeout, String... names) {
    return later(node, request(timeout, names), new CompletableFuture<>());
  }

  static LockScope acquire(LockEngine node, String... names) {
    Call call = call(node, request(PATIENT, names));
    assertThat(call.outcome()).isEqualTo("acquired");
    return call.scope();
  }

  static void eventually(Callable<Boolean> condition) {
    Awaitility.await().pollInterval(Duration.ofMillis(5)).until(condition);
  }

  void takeOutside(String name) {
    onlooker.run(List.of(LockCommand.take(name)));
    assertThat(holder(name)).isEqualTo(onlooker.id());
  }

  void releaseOutside(String name) {
    onlooker.run(List.of(LockCommand.release(name)));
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
