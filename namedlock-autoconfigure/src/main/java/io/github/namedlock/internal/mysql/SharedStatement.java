package io.github.namedlock.internal.mysql;

import io.github.namedlock.internal.server.Futures;
import io.github.namedlock.internal.server.LibraryThreads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/**
 * A statement on the tables that can answer many callers at once. Those that come while it is in
 * flight share the next, so none gets an answer that is older than its question. A caller sends it
 * only for itself, so that its trouble is nobody else's. The monitor guards the fields.
 */
final class SharedStatement<Q, A> {

  private record Caller<Q, A>(Q question, CompletableFuture<A> answer) {}

  private final Function<List<Q>, List<A>> statement;
  private final Executor workers;

  /** A caller stays here until it has been answered, so that no {@link Error} can drop it. */
  private final List<Caller<Q, A>> waiting = new ArrayList<>();

  private boolean inFlight;

  /** {@code statement} gives an answer for each question, in order. */
  SharedStatement(Function<List<Q>, List<A>> statement, Executor workers) {
    this.statement = statement;
    this.workers = workers;
  }

  A ask(Q question) {
    // A virtual thread could wait for a carrier for long, and all callers with it.
    if (!LibraryThreads.canUseSocket() || !startAlone()) {
      return share(question);
    }
    try {
      return statement.apply(List.of(question)).get(0);
    } finally {
      // Not in a method, for which the stack might have no room.
      synchronized (this) {
        inFlight = false;
      }
      serveWaiting();
    }
  }

  private synchronized boolean startAlone() {
    boolean alone = !inFlight && waiting.isEmpty();
    inFlight |= alone;
    return alone;
  }

  private A share(Q question) {
    Caller<Q, A> caller = new Caller<>(question, new CompletableFuture<>());
    synchronized (this) {
      waiting.add(caller);
    }
    // An Error can end a worker, so each caller that has waited for long starts another.
    do {
      serveWaiting();
      Futures.await(caller.answer(), Futures.LONGEST_SLEEP_NANOS);
    } while (!caller.answer().isDone());
    return Futures.join(caller.answer());
  }

  private void serveWaiting() {
    synchronized (this) {
      if (inFlight || waiting.isEmpty()) {
        return;
      }
    }
    workers.execute(this::sendForAll);
  }

  private void sendForAll() {
    while (true) {
      List<Caller<Q, A>> callers = takeCallers();
      if (callers.isEmpty()) {
        return;
      }
      try {
        List<A> answers = statement.apply(callers.stream().map(Caller::question).toList());
        for (int i = 0; i < callers.size(); i++) {
          callers.get(i).answer().complete(answers.get(i));
        }
      } catch (RuntimeException | Error failure) {
        callers.forEach(caller -> caller.answer().completeExceptionally(failure));
      } finally {
        synchronized (this) {
          inFlight = false;
        }
      }
    }
  }

  /** None while another thread is sending, which will see to them. */
  private synchronized List<Caller<Q, A>> takeCallers() {
    if (inFlight) {
      return List.of();
    }
    waiting.removeIf(caller -> caller.answer().isDone());
    List<Caller<Q, A>> callers = List.copyOf(waiting);
    inFlight = !callers.isEmpty();
    return callers;
  }
}
