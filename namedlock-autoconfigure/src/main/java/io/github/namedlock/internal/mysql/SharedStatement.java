package io.github.namedlock.internal.mysql;

import io.github.namedlock.internal.server.Futures;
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
  private List<Caller<Q, A>> waiting = new ArrayList<>();
  private boolean inFlight;

  /** {@code statement} gives an answer for each question, in order. */
  SharedStatement(Function<List<Q>, List<A>> statement, Executor workers) {
    this.statement = statement;
    this.workers = workers;
  }

  A ask(Q question) {
    Caller<Q, A> caller = new Caller<>(question, new CompletableFuture<>());
    if (!startOrQueue(caller)) {
      return await(caller.answer());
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

  /** Returns true if the caller is alone, and is to send the statement. */
  private synchronized boolean startOrQueue(Caller<Q, A> caller) {
    if (inFlight || !waiting.isEmpty()) {
      waiting.add(caller);
      return false;
    }
    inFlight = true;
    return true;
  }

  private A await(CompletableFuture<A> answer) {
    Futures.await(answer, Futures.LONGEST_SLEEP_NANOS);
    while (!answer.isDone()) {
      // An Error can have ended the thread that was to do this.
      serveWaiting();
      Futures.await(answer, Futures.LONGEST_SLEEP_NANOS);
    }
    return Futures.join(answer);
  }

  private void serveWaiting() {
    if (isDue()) {
      workers.execute(this::sendForAll);
    }
  }

  private synchronized boolean isDue() {
    return !inFlight && !waiting.isEmpty();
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
    if (!isDue()) {
      return List.of();
    }
    List<Caller<Q, A>> callers = waiting;
    waiting = new ArrayList<>();
    inFlight = true;
    return callers;
  }
}
