package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.SessionFailure;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One call's way to its locks: first the server's spelling rules, then an {@link Acquisition},
 * under one deadline. A caller either {@linkplain #await waits} on its own thread, which then keeps
 * the time, or {@linkplain #start starts} it and leaves the time to the timer.
 */
public final class Attempt {

  private record Alarm(long at, Runnable step) {}

  private final LockEngine engine;
  private final LockTable queues;
  private final LockRequest request;
  private final long startedAt = System.nanoTime();
  private final long deadline;

  private volatile @Nullable Acquisition acquisition;
  private volatile @Nullable Refusal refusal;

  Attempt(LockEngine engine, LockTable queues, LockRequest request) {
    this.engine = engine;
    this.queues = queues;
    this.request = request;
    deadline = startedAt + Deadlines.nanos(request.timeout());
  }

  /**
   * Finds out which of the locks this thread has already. The node's first call connects for it.
   *
   * @return null if the server could not be reached, which {@link #failure()} explains
   */
  public @Nullable LockPlan plan() {
    Names spelling = queues.sessions.names();
    if (spelling == null && (spelling = awaitSpelling()) == null) {
      refused();
      return null;
    }
    ThreadLocks owner = engine.owner();
    List<Map.Entry<LockName, String>> names = request.resolve(spelling);
    synchronized (queues.monitor) {
      return new LockPlan(names, owner);
    }
  }

  /**
   * Waits for the locks and attaches them to this thread.
   *
   * @return null if a lock could not be had, which {@link #failure()} explains
   */
  public @Nullable LockScope await(LockPlan plan) {
    ThreadLocks owner = engine.owner();
    Acquisition pending = new Acquisition(queues, plan.wanted, deadline, owner);
    acquisition = pending;
    if (plan.mayWait()) {
      if (Thread.currentThread().isInterrupted()) {
        refusal = Refusal.ABANDONED;
        return refused();
      }
      queues.monitor.step(true, () -> engine.admit(pending));
      if (!pending.done.isDone()) {
        keepTime(pending);
      }
    }
    return conclude(pending, plan.reentered, owner);
  }

  private @Nullable Names awaitSpelling() {
    try {
      return spelling().get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      refusal = Refusal.ABANDONED;
    } catch (ExecutionException e) {
      refusal = Refusal.unavailable(SessionFailure.of(requireNonNull(e.getCause())));
    }
    return null;
  }

  /** Connects for the first time, again and again until the deadline. */
  private CompletableFuture<Names> spelling() {
    CompletableFuture<Names> result = new CompletableFuture<>();
    connect(result);
    return result;
  }

  private void connect(CompletableFuture<Names> result) {
    queues
        .sessions
        .connect()
        .whenComplete(
            (channel, error) -> {
              if (error == null) {
                result.complete(requireNonNull(queues.sessions.names()));
              } else if (refusal != null
                  || System.nanoTime() - deadline >= 0
                  || SessionFailure.of(error).kind() == SessionFailure.Kind.REFUSED) {
                result.completeExceptionally(error);
              } else {
                connect(result);
              }
            });
  }

  private List<Alarm> alarms(Acquisition pending) {
    long grace = queues.sessions.lease().trusted().plus(LockClient.CONNECT_TIMEOUT).toNanos();
    Alarm expiry = new Alarm(deadline, pending::expire);
    Alarm end =
        new Alarm(
            deadline + grace,
            () ->
                pending.abandon(
                    Refusal.unavailable(
                        new SessionFailure(
                            SessionFailure.Kind.UNREACHABLE, "the server does not answer"))));
    long suspicion = startedAt + Acquisition.SUSPICION_NANOS;
    return deadline - suspicion > 0
        ? List.of(new Alarm(suspicion, pending::suspectDeadlock), expiry, end)
        : List.of(expiry, end);
  }

  private void keepTime(Acquisition pending) {
    for (Alarm alarm : alarms(pending)) {
      try {
        pending.done.get(alarm.at() - System.nanoTime(), NANOSECONDS);
        return;
      } catch (TimeoutException | ExecutionException e) {
        queues.monitor.step(alarm.step());
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        cancel();
        break;
      }
    }
    pending.done.join();
  }

  /**
   * Gets the locks without blocking, for work that belongs to no thread and re-enters nothing.
   *
   * @return completes on a thread that must not be blocked, with null if a lock could not be had
   */
  public CompletableFuture<@Nullable LockScope> start() {
    Names known = queues.sessions.names();
    return (known == null ? spelling() : CompletableFuture.completedFuture(known))
        .thenCompose(
            spelling -> {
              Acquisition pending =
                  new Acquisition(queues, request.resolve(spelling), deadline, null);
              queues.monitor.step(
                  () -> {
                    acquisition = pending;
                    engine.admit(pending);
                    if (refusal != null) {
                      pending.abandon(Refusal.ABANDONED);
                    }
                  });
              for (Alarm alarm : alarms(pending)) {
                Future<?> timer =
                    queues.threads.after(
                        alarm.at() - System.nanoTime(), () -> queues.monitor.step(alarm.step()));
                pending.done.thenRun(() -> timer.cancel(false));
              }
              return pending.done.thenApply(done -> pending);
            })
        .handle(
            (pending, error) -> {
              if (error == null) {
                return conclude(pending, List.of(), null);
              }
              refusal = refusal == null ? Refusal.unavailable(SessionFailure.of(error)) : refusal;
              return refused();
            });
  }

  /** Ends the wait. It is too late for that if the locks have just been granted. */
  public void cancel() {
    queues.monitor.step(
        () -> {
          refusal = refusal == null ? Refusal.ABANDONED : refusal;
          Acquisition pending = acquisition;
          if (pending != null) {
            pending.abandon(Refusal.ABANDONED);
          }
        });
  }

  private @Nullable LockScope conclude(
      Acquisition pending, List<LocalHold> reentered, @Nullable ThreadLocks owner) {
    if (pending.refusal != null) {
      refusal = pending.refusal;
      return refused();
    }
    LockScope section;
    synchronized (queues.monitor) {
      List<LocalHold> holds = pending.holds;
      if (!reentered.isEmpty()) {
        if (reentered.stream().anyMatch(hold -> hold.sections.isEmpty())) {
          queues.threads.execute(
              () -> queues.monitor.step(() -> pending.holds.forEach(queues::giveBack)));
          throw new IllegalStateException(
              "Another thread closed a lock while this one was re-entering it");
        }
        holds = Stream.concat(reentered.stream(), holds.stream()).toList();
      }
      section = new LockScope(queues, holds, request.options(), false);
      if (owner != null) {
        section.attach(owner);
      }
      pending.holds.forEach(hold -> hold.announced = true);
    }
    Duration waited = waited();
    for (LocalHold hold : pending.holds) {
      queues.events.fire(
          new NamedLockListener.LockEvent(hold.name().onServer(), hold.label, waited, ""),
          NamedLockListener::acquired);
    }
    return section;
  }

  private @Nullable LockScope refused() {
    Acquisition pending = acquisition;
    String label = pending != null ? pending.obstacle().getValue() : request.names().get(0).label();
    requireNonNull(refusal).report(queues.events, obstacle(), label, waited());
    return null;
  }

  private String obstacle() {
    Acquisition pending = acquisition;
    return pending != null ? pending.obstacle().getKey().onServer() : request.names().get(0).text();
  }

  private Duration waited() {
    return Duration.ofNanos(System.nanoTime() - startedAt);
  }

  /**
   * After a refusal, why: {@code busy}, {@code deadlock}, {@code unavailable} or {@code abandoned}.
   */
  public String outcome() {
    return Objects.requireNonNullElse(refusal, Refusal.ABANDONED)
        .reason()
        .name()
        .toLowerCase(Locale.ROOT);
  }

  public boolean wasBusy() {
    return requireNonNull(refusal).reason() == Refusal.Reason.BUSY;
  }

  /** After a refusal, the exception for it. Naming the holder can take a look-up on the server. */
  public CompletableFuture<NamedLockException> failure() {
    Refusal why = requireNonNull(refusal);
    Duration waited = waited();
    if (why.holder() == 0) {
      return CompletableFuture.completedFuture(why.toException(obstacle(), waited, null));
    }
    return queues
        .sessions
        .describe(why.holder())
        .thenApply(holder -> why.toException(obstacle(), waited, holder));
  }
}
