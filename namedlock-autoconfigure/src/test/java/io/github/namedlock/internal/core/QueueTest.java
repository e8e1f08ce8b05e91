package io.github.namedlock.internal.core;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.internal.server.Tap;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a queue makes of each answer from the server. */
class QueueTest extends EngineTest {

  private final List<List<LockCommand>> statements = new CopyOnWriteArrayList<>();
  private final List<String> events = new CopyOnWriteArrayList<>();
  private volatile Tap tap = (commands, real) -> real.accept(commands);
  private final LockEngine node =
      node(
          () ->
              (commands, real) -> {
                statements.add(commands);
                tap.run(commands, real);
              });

  @BeforeEach
  void listen() {
    node.events()
        .addInline(
            new NamedLockListener() {
              @Override
              public void acquired(LockEvent event) {
                events.add("acquired " + event.name());
              }

              @Override
              public void released(LockEvent event) {
                events.add("released " + event.name());
              }

              @Override
              public void lost(LockEvent event) {
                events.add("lost " + event.name());
              }
            });
  }

  private long sent(LockCommand.Kind kind, String name) {
    return statements.stream().filter(commands -> has(commands, kind, name)).count();
  }

  private static boolean has(List<LockCommand> commands, LockCommand.Kind kind, String name) {
    return commands.stream()
        .anyMatch(command -> command.kind() == kind && command.name().equals(name));
  }

  private LockScope acquireByWaiting(String name) {
    takeOutside(name);
    CompletableFuture<Call> call = later(node, PATIENT, name);
    eventually(() -> sent(LockCommand.Kind.WAIT, name) > 0);
    releaseOutside(name);
    return call.join().scope();
  }

  @Test
  void afterItsStretchALockGoesThroughTheServerEvenIfALocalCallerWaits() {
    LockScope first = acquire(node, "a");
    CompletableFuture<Call> second = later(node, PATIENT, "a");
    Futures.sleep(30);

    leave(first);

    assertThat(second.join().scope().holds().get(0).serverLock())
        .isNotSameAs(first.holds().get(0).serverLock());
    assertThat(events).containsExactly("acquired a", "released a", "acquired a");
  }

  /** Whether a lock that was won by a wait goes to a second caller without the server. */
  private boolean isPassedOn(LockOptions options, boolean secondComesLate) {
    String name = "name" + statements.size();
    Supplier<CompletableFuture<Call>> caller =
        () -> later(node, request(options, PATIENT, name), new CompletableFuture<>());
    takeOutside(name);
    CompletableFuture<Call> first = caller.get();
    CompletableFuture<Call> early = secondComesLate ? null : caller.get();
    eventually(() -> sent(LockCommand.Kind.WAIT, name) > 0);
    Futures.sleep(200);
    releaseOutside(name);
    LockScope held = first.join().scope();
    CompletableFuture<Call> second = secondComesLate ? caller.get() : early;
    Futures.sleep(5);
    leave(held);
    LockScope next = second.join().scope();
    leave(next);
    return next.holds().get(0).serverLock() == held.holds().get(0).serverLock();
  }

  @ParameterizedTest
  @EnumSource(names = {"EXCLUSIVE", "WRITE"})
  void aLockIsPassedOnToACallerThatCameEarlyButNotToOneThatCameLate(LockMode mode) {
    LockOptions options = LockOptions.defaults().withMode(mode);
    // Callers that wait for the connection join the line in any order.
    leave(acquire(node, "connected"));

    // A slow machine can use the whole stretch up.
    eventually(() -> isPassedOn(options, false));
    assertThat(isPassedOn(options, true)).isFalse();
  }

  @Test
  void namesBeyondTheSpareSessionsArePolledInOtherCallsStatementsUntilTheyHaveBeenBusyForLong() {
    List<String> busy = IntStream.range(0, 10).mapToObj(i -> "busy" + i).toList();
    busy.forEach(this::takeOutside);
    List<CompletableFuture<Call>> calls =
        busy.stream().map(name -> later(node, Duration.ofSeconds(60), name)).toList();
    LongSupplier joined =
        () -> {
          leave(acquire(node, "other"));
          return statements.stream()
              .filter(commands -> commands.get(0).name().equals("other"))
              .filter(
                  commands ->
                      busy.stream().anyMatch(name -> has(commands, LockCommand.Kind.TAKE, name)))
              .count();
        };

    eventually(() -> joined.getAsLong() >= 10);
    Futures.sleep(5200);
    statements.clear();
    for (int call = 0; call < 40; call++) {
      Futures.sleep(10);
      // One can still meet a tick's polls by chance.
      assertThat(joined.getAsLong()).isLessThan(10);
    }

    for (int i = 0; i < busy.size(); i++) {
      releaseOutside(busy.get(i));
      leave(calls.get(i).join().scope());
    }
  }

  @Test
  void aLockWhoseCommitGuardIsInUseIsBusyAndIsNotKept() {
    String guard = new Spelling("", "", "").of("a", false).guard();
    takeOutside(guard);

    assertThat(call(node, request(Duration.ZERO, "a")).message())
        .contains("held by connection " + onlooker.id());
    eventually(() -> holder("a") == 0);
    CompletableFuture<Call> patient = later(node, PATIENT, "a");
    eventually(() -> sent(LockCommand.Kind.WAIT, "a") > 2);
    assertThat(patient).isNotDone();

    releaseOutside(guard);
    assertThat(patient.join().outcome()).isEqualTo("acquired");
  }

  @Test
  void aBusyAnswerFromBeforeACallerCameDoesNotRefuseIt() {
    leave(acquire(node, "connected"));
    takeOutside("a");
    AtomicReference<CompletableFuture<Call>> second = new AtomicReference<>();
    tap =
        (commands, real) -> {
          real.accept(commands);
          if (has(commands, LockCommand.Kind.TAKE, "a") && second.get() == null) {
            releaseOutside("a");
            second.set(later(node, Duration.ZERO, "a"));
          }
        };

    assertThat(call(node, request(Duration.ZERO, "a")).outcome()).isEqualTo("busy");
    assertThat(second.get().join().outcome()).isEqualTo("acquired");
  }

  @Test
  void aLockThatIsLostDuringTheWaitForAnotherIsTakenAgain() {
    takeOutside("b");
    CompletableFuture<Call> both = later(node, PATIENT, "a", "b");
    eventually(() -> sent(LockCommand.Kind.WAIT, "b") > 0);

    node.client().current().lose("given up");
    releaseOutside("b");

    LockScope scope = both.join().scope();
    assertThat(scope.holds())
        .hasSize(2)
        .allMatch(hold -> !hold.isLost() && holder(hold.name().onServer()) != 0);
    assertThat(events).containsExactly("acquired a", "acquired b");
  }

  @Test
  void aCallThatWaitsForOneNameHasOnlyThoseBeforeItAndARefusalFreesThose() {
    takeOutside("b");
    CompletableFuture<Call> all = later(node, Duration.ofMillis(700), "c", "b", "a");

    eventually(() -> sent(LockCommand.Kind.WAIT, "b") > 0 && holder("c") == 0);

    assertThat(all.join().message()).startsWith("Lock 'b' is busy");
    assertThat(holder("a")).isZero();
    assertThat(events).isEmpty();
  }

  @Test
  void aWaitThatWinsAfterItsCallerHasGoneGivesTheLockBack() {
    takeOutside("a");
    assertThat(call(node, request(Duration.ofMillis(200), "a")).outcome()).isEqualTo("busy");

    releaseOutside("a");

    eventually(() -> holder("a") == 0 && node.snapshot().isEmpty());
    eventually(() -> node.client().connections() == 1);
  }

  @Test
  void aSlowReleaseOnASpareSessionIsNoLoss() {
    LockScope scope = acquireByWaiting("a");
    tap =
        (commands, real) -> {
          if (has(commands, LockCommand.Kind.RELEASE, "a")) {
            Futures.sleep(2300);
          }
          real.accept(commands);
        };

    leave(scope);

    assertThat(holder("a")).isZero();
  }

  @Test
  void aReleaseThatFindsTheSessionDeadIsALossAndIsReportedOnce() {
    LockScope scope = acquire(node, "a");
    node.client().current().connection().close(false);

    scope.close(true);
    scope.awaitReleases();

    assertThat(scope.loss()).hasMessageContaining("the session was closed");
    eventually(() -> events.contains("lost a"));
    leave(acquire(node, "a"));
    assertThat(events).containsOnlyOnce("lost a");
  }

  @Test
  void aCallerWithNoPatienceGetsOneTryOnANewSessionAndNoMore() {
    leave(acquire(node, "connected"));
    tap =
        (commands, real) -> {
          if (has(commands, LockCommand.Kind.TAKE, "a")) {
            throw new SessionFailure(SessionFailure.Kind.LOST, "dead");
          }
          real.accept(commands);
        };

    assertThat(call(node, request(Duration.ZERO, "a")).message()).contains("unavailable", "dead");
    assertThat(sent(LockCommand.Kind.TAKE, "a")).isEqualTo(2);
  }

  @Test
  void aFailedWaitRefusesOnlyTheFirstWaiter() {
    takeOutside("a");
    CompletableFuture<Void> bothWait = new CompletableFuture<>();
    tap =
        (commands, real) -> {
          if (has(commands, LockCommand.Kind.WAIT, "a") && sent(LockCommand.Kind.WAIT, "a") == 1) {
            bothWait.join();
            throw new SessionFailure(SessionFailure.Kind.STATEMENT, "killed");
          }
          real.accept(commands);
        };
    CompletableFuture<Call> first = later(node, PATIENT, "a");
    eventually(() -> sent(LockCommand.Kind.WAIT, "a") == 1);
    CompletableFuture<Call> second = later(node, PATIENT, "a");
    bothWait.complete(null);

    assertThat(first.join().message()).contains("killed");
    releaseOutside("a");
    assertThat(second.join().outcome()).isEqualTo("acquired");
  }

  @Test
  void aLockWhoseOwnGuardMayBeOpenIsNotPassedOnLocally() {
    for (int i = 0; i < 5; i++) {
      LockScope first = acquire(node, "a");
      CompletableFuture<Call> second = later(node, PATIENT, "a");
      first.holds().get(0).setGuardOpen(true);
      leave(first);

      assertThat(second.join().scope().holds().get(0).serverLock())
          .isNotSameAs(first.holds().get(0).serverLock());
      leave(second.join().scope());
    }
  }

  @Test
  void aNameThatTheNodesOwnWaitHasWonIsNotBusy() {
    takeOutside("a");
    CompletableFuture<Void> deliver = new CompletableFuture<>();
    tap =
        (commands, real) -> {
          real.accept(commands);
          if (has(commands, LockCommand.Kind.WAIT, "a")) {
            deliver.join();
          }
        };
    CompletableFuture<Void> cancel = new CompletableFuture<>();
    CompletableFuture<Call> gone = later(node, request(Duration.ofDays(1), "a"), cancel);
    eventually(() -> sent(LockCommand.Kind.WAIT, "a") == 1);
    cancel.complete(null);
    assertThat(gone.join().outcome()).isEqualTo("abandoned");
    releaseOutside("a");
    eventually(() -> holder("a") != 0);

    CompletableFuture<Call> impatient = later(node, Duration.ZERO, "a");
    eventually(() -> impatient.isDone() || sent(LockCommand.Kind.TAKE, "a") > 3);
    deliver.complete(null);

    assertThat(impatient.join().outcome()).isEqualTo("acquired");
  }

  @Test
  void aProbeLeavesNoShadowBehind() {
    String shadow = Names.helper('s', "a");
    takeOutside("b");
    CompletableFuture<Call> both = later(node, PATIENT, "a", "b");
    eventually(() -> holder(shadow) != 0);

    releaseOutside("b");

    assertThat(both.join().outcome()).isEqualTo("acquired");
    eventually(() -> sent(LockCommand.Kind.RELEASE, shadow) == 1 && holder(shadow) == 0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void nothingOfACallThatHasEndedIsKept(boolean inOrder) {
    LockScope scope = acquire(node, "a");
    List<WeakReference<Object>> parts =
        List.of(new WeakReference<>(scope), new WeakReference<>(scope.holds().get(0).name()));
    if (inOrder) {
      leave(scope);
    } else {
      scope.abandon();
    }
    scope = null;

    eventually(
        () -> {
          System.gc();
          return parts.stream().allMatch(part -> part.refersTo(null));
        });
    assertThat(holder("a")).isZero();
  }

  @Test
  void anAbandonedScopeIsReleasedByTheTimer() {
    LockScope scope = acquire(node, "a");

    scope.abandon();

    assertThat(node.holdsAny()).isFalse();
    eventually(() -> holder("a") == 0);
  }

  @Test
  void anOutcomeWhoseDeliveryThrowsIsDeliveredAgain() {
    AtomicInteger deliveries = new AtomicInteger();
    leave(acquire(node, "connected"));
    takeOutside("a");
    node.start(
        node.detachedAcquisition(request(PATIENT, "a")),
        refused -> {
          if (deliveries.incrementAndGet() == 1) {
            throw new OutOfMemoryError();
          }
        });

    releaseOutside("a");

    eventually(() -> deliveries.get() == 2);
  }

  @Test
  void onceWaitersAreTurnedAwayOnlyRunningWorkGetsMoreLocks() {
    LockScope running = acquire(node, "a");
    CompletableFuture<Call> waiter = later(node, PATIENT, "a", "b");

    node.turnAwayWaiters();

    assertThat(waiter.join().message()).contains("shutting down");
    leave(acquire(node, "c"));
    leave(running);
    assertThat(call(node, request(PATIENT, "a")).outcome()).isEqualTo("unavailable");
    assertThat(node.disconnect()).isTrue();
    assertThat(node.client().connections()).isZero();
    leave(acquire(node, "a"));
  }
}
