package io.github.namedlock.internal.server;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;

/** One session on an in-process server, with a tap on its statements and no timer. */
@Timeout(30)
abstract class SessionTest {

  final LibraryThreads threads = new LibraryThreads();
  final InProcessServer server = new InProcessServer();
  final LockConnection onlooker = server.open("");
  final CompletableFuture<Void> goOn = new CompletableFuture<>();

  /** Each statement so far, as the names in it. */
  final List<List<String>> statements = new CopyOnWriteArrayList<>();

  volatile Tap tap = (commands, real) -> real.accept(commands);
  LeasedSession session = open(Duration.ofMinutes(1));

  LeasedSession open(Duration lease) {
    Tap recorder =
        (commands, real) -> {
          statements.add(commands.stream().map(LockCommand::name).toList());
          tap.run(commands, real);
        };
    CompletableFuture<LeasedSession> opened = new CompletableFuture<>();
    threads.execute(
        () -> {
          opened.complete(
              new LeasedSession(recorder.around(server.open("")), new Lease(lease), threads));
          opened.join().workUntilEnd();
        });
    return opened.join();
  }

  @AfterEach
  void close() {
    goOn.complete(null);
    session.discard();
    threads.close();
  }

  boolean isFree(String name) {
    LockCommand free = LockCommand.isFree(name);
    onlooker.run(List.of(free));
    return free.answer() == 1;
  }

  CompletableFuture<Void> take(String name) {
    return session.submit(List.of(LockCommand.take(name)));
  }
}
