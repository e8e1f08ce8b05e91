package io.github.namedlock.internal.server;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Requests that share a statement, and what becomes of them if it fails.
 *
 * <p>A failed statement keeps the locks that it had reached, and does not say which. So the next
 * statement releases every name in doubt. That finishes the releases of users' locks. Each other
 * request is then sent again alone, so that only the one at fault fails. If the server refuses the
 * clean-up too, the session is given up. An {@link Error} in this JVM counts as a failed statement,
 * but a clean-up that it stops is tried again for as long as the lease lasts.
 *
 * <p>Only the session's sender calls {@link #advance}. Any thread may {@link #deliver}.
 */
final class Batch {

  /** Even on a session with very many names, a statement then takes a small part of the lease. */
  private static final int MAX_COMMANDS = 1000;

  /** Unlike a take or release, a peek costs the same however many names the session holds. */
  private static final int PEEKS_PER_COMMAND = 8;

  private static final int MAX_WEIGHT = MAX_COMMANDS * PEEKS_PER_COMMAND;

  /** One caller's commands, which are answered or fail together. */
  static final class Request {
    final List<LockCommand> commands;
    final CompletableFuture<Void> answered = new CompletableFuture<>();
    private boolean secondTry;
    private @Nullable SessionFailure failure;
    private volatile boolean settled;

    Request(List<LockCommand> commands) {
      this.commands = commands;
    }

    boolean isSettled() {
      return settled;
    }

    /** Whether it blocks on the server, which a request does in its first command or not at all. */
    boolean waits() {
      return commands.get(0).waitSeconds() > 0;
    }

    private boolean goesAlone() {
      return secondTry || waits();
    }

    private boolean releasesLock() {
      return commands.get(0).releasesUsersLock();
    }
  }

  private enum Stage {
    UNSENT,
    IN_DOUBT,
    ANSWERED,
    CLEANED_UP
  }

  private final LockConnection connection;
  private final SessionState state;
  private final List<Request> requests = new ArrayList<>();
  private final List<LockCommand> commands = new ArrayList<>();
  private final boolean secondTry;
  private Stage stage = Stage.UNSENT;
  private int recorded;

  /** Stays as it is if an {@link Error} ends the statement and its handling too. */
  private SessionFailure failure = SessionFailure.LOCAL_ERROR;

  /** Takes as many requests from the head of a queue as can share a statement. */
  Batch(Queue<Request> queue, LockConnection connection, SessionState state) {
    this.connection = connection;
    this.state = state;
    Request first = queue.element();
    secondTry = first.secondTry;
    int weight = 0;
    for (Request next : queue) {
      for (LockCommand command : next.commands) {
        weight += weight(command);
      }
      if (next != first && (first.goesAlone() || next.goesAlone() || weight > MAX_WEIGHT)) {
        break;
      }
      requests.add(next);
      commands.addAll(next.commands);
    }
  }

  private static int weight(LockCommand command) {
    return command.kind() == LockCommand.Kind.PEEK ? 1 : PEEKS_PER_COMMAND;
  }

  int size() {
    return requests.size();
  }

  /** Whether this JVM, and not the server, was the cause of a statement that is still in doubt. */
  boolean hadLocalError() {
    return stage == Stage.IN_DOUBT && failure.kind() == SessionFailure.Kind.LOCAL;
  }

  /**
   * Sends the statement, or else its clean-up. Whatever this throws, a later call carries on.
   *
   * @return whether the batch is finished, so that it can be delivered
   */
  boolean advance() {
    if (stage == Stage.UNSENT) {
      send();
    } else if (stage == Stage.IN_DOUBT) {
      cleanUp();
    }
    if (stage == Stage.ANSWERED) {
      for (; recorded < commands.size(); recorded++) {
        state.record(commands.get(recorded));
      }
    }
    if (stage == Stage.IN_DOUBT || !state.isValid()) {
      return false;
    }
    requests.forEach(this::settle);
    return true;
  }

  private void send() {
    stage = Stage.IN_DOUBT;
    try {
      run(commands);
      stage = Stage.ANSWERED;
    } catch (RuntimeException | Error e) {
      failure = SessionFailure.of(e);
    }
  }

  /** A session holds each name at most once and cannot release another's, so this is safe. */
  private void cleanUp() {
    List<LockCommand> releases = new ArrayList<>();
    for (LockCommand command : commands) {
      if (command.kind() == LockCommand.Kind.RELEASE
          || (command.takes() && !state.holds(command.name()))) {
        releases.add(LockCommand.release(command.name()));
      }
    }
    LockCommand writable = LockCommand.writable();
    releases.add(writable);
    try {
      run(releases);
      releases.forEach(release -> state.forget(release.name()));
      state.record(writable);
      stage = Stage.CLEANED_UP;
    } catch (RuntimeException | Error e) {
      SessionFailure second = SessionFailure.of(e);
      if (second.kind() == SessionFailure.Kind.LOCAL) {
        failure = second;
      } else {
        state.lose(failure.reason());
      }
    }
  }

  private void run(List<LockCommand> all) {
    for (int from = 0, to = 0; from < all.size(); from = to) {
      if (!state.isValid()) {
        throw state.failure();
      }
      for (int weight = 0; to < all.size() && weight < MAX_WEIGHT; to++) {
        weight += weight(all.get(to));
      }
      List<LockCommand> statement = all.subList(from, to);
      long sentAt = System.nanoTime();
      try {
        connection.run(statement);
      } catch (SessionFailure e) {
        if (e.kind() == SessionFailure.Kind.LOST) {
          // Its locks are gone already, so a notice would only delay the next session.
          state.end(e, 0);
        }
        throw e;
      }
      state.renewLease(sentAt);
    }
  }

  private void settle(Request request) {
    if (stage == Stage.ANSWERED || request.releasesLock()) {
      request.settled = true;
    } else if (!secondTry && (requests.size() > 1 || failure.kind() == SessionFailure.Kind.LOCAL)) {
      request.secondTry = true;
    } else {
      request.failure = failure;
      request.settled = true;
    }
  }

  /** Completes the futures of its settled requests. Doing so twice does no harm. */
  void deliver() {
    for (Request request : requests) {
      if (!request.settled) {
        continue;
      }
      if (request.failure == null) {
        request.answered.complete(null);
      } else {
        request.answered.completeExceptionally(request.failure);
      }
    }
  }
}
