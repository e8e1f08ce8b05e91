package io.github.namedlock.internal.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.LockCommand;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The queues of permits and of read/write locks, on a server that is slow or hangs. */
class SlotQueueTest extends EngineTest {

  private static final LockOptions COUNTED = LockOptions.defaults().withPermits(2);
  private static final LockOptions READ = LockOptions.defaults().withMode(LockMode.READ);
  private static final LockOptions WRITE = LockOptions.defaults().withMode(LockMode.WRITE);

  static List<LockOptions> kinds() {
    return List.of(COUNTED, READ, WRITE);
  }

  @ParameterizedTest
  @MethodSource("kinds")
  void aFreeLockIsNotBusyHoweverSlowTheServer(LockOptions options) {
    LockEngine node =
        node(
            () ->
                (commands, real) -> {
                  Futures.sleep(120);
                  real.accept(commands);
                });

    for (String name : List.of("a", "b", "c")) {
      assertThat(call(node, request(options, Duration.ZERO, name)).outcome()).isEqualTo("acquired");
    }
  }

  @ParameterizedTest
  @MethodSource("kinds")
  void manyFreeNamesAreEachTakenOnceAndNoneIsGivenBack(LockOptions options) {
    List<LockCommand.Kind> sent = Collections.synchronizedList(new ArrayList<>());
    LockEngine node =
        node(
            () ->
                (commands, real) -> {
                  commands.stream()
                      .filter(command -> !command.name().startsWith("\u001fn"))
                      .forEach(command -> sent.add(command.kind()));
                  real.accept(commands);
                });
    String[] names = IntStream.range(0, 200).mapToObj(i -> "n" + i).toArray(String[]::new);

    assertThat(call(node, request(options, PATIENT, names)).outcome()).isEqualTo("acquired");

    assertThat(List.copyOf(sent))
        .doesNotContain(LockCommand.Kind.RELEASE)
        .filteredOn(LockCommand.Kind.TAKE::equals)
        .hasSize(200);
  }

  @ParameterizedTest
  @MethodSource("kinds")
  void aCallerWhoseWaitHangsGetsAFreeLockAtItsTimeout(LockOptions options) {
    CompletableFuture<Void> hanging = new CompletableFuture<>();
    CompletableFuture<Void> over = new CompletableFuture<>();
    LockEngine node =
        node(
            () ->
                (commands, real) -> {
                  if (commands.get(0).kind() == LockCommand.Kind.WAIT) {
                    hanging.complete(null);
                    over.join();
                  }
                  real.accept(commands);
                });
    takeOutside("a");
    CompletableFuture<Call> call =
        later(node, request(options, Duration.ofSeconds(1), "a"), new CompletableFuture<>());
    hanging.join();

    releaseOutside("a");

    assertThat(call.join().outcome()).isEqualTo("acquired");
    over.complete(null);
  }

  @ParameterizedTest
  @MethodSource("kinds")
  void anEndedCallIsForgottenWhileTheNameStaysInUse(LockOptions options) {
    LockEngine node = node();
    later(node, request(options, PATIENT, "a"), new CompletableFuture<>()).join();
    WeakReference<LockUser> first = null;

    for (int i = 0; i < 10; i++) {
      LockScope scope = call(node, request(options, Duration.ZERO, "a")).scope();
      first = first == null ? new WeakReference<>(scope.user) : first;
      scope.close(true);
    }

    WeakReference<LockUser> ended = first;
    eventually(
        () -> {
          System.gc();
          return ended.refersTo(null);
        });
  }

  /** Leaves the lock as a call does that returned a future inside a transaction. */
  private static LocalHold startAsyncWorkInTransaction(LockEngine node, LockOptions options) {
    LockScope scope = call(node, request(options, PATIENT, "a")).scope();
    scope.extend(scope.holds(), new ArrayList<>());
    scope.detach();
    return scope.holds().get(0);
  }

  @Test
  void aTransactionsAsynchronousReadersShareOneHold() {
    LockEngine node = node();

    assertThat(startAsyncWorkInTransaction(node, READ))
        .isSameAs(startAsyncWorkInTransaction(node, READ));
  }

  @Test
  void aTransactionsAsynchronousCallsEachTakeAPermitUntilItHasAll() {
    LockEngine node = node();

    assertThat(startAsyncWorkInTransaction(node, COUNTED).serverLock().name())
        .isNotEqualTo(startAsyncWorkInTransaction(node, COUNTED).serverLock().name());
    assertThatThrownBy(() -> startAsyncWorkInTransaction(node, COUNTED))
        .isInstanceOf(NamedLockDeadlockException.class);
  }
}
