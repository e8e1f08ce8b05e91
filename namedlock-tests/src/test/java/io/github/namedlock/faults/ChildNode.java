package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Kind;
import io.github.namedlock.support.Waits;
import io.github.namedlock.testkit.ChildJvm;
import io.github.namedlock.testkit.Server;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;

/** A node in a JVM of its own, which does what its standard input says and prints what happens. */
final class ChildNode implements AutoCloseable {
  private final BlockingQueue<String> lines = new LinkedBlockingQueue<>();
  final ChildJvm jvm;

  /** A property that starts with a dash is a flag for the JVM. */
  ChildNode(Server server, String url, String... properties) {
    List<String> arguments =
        new ArrayList<>(Stream.of(properties).filter(flag -> flag.startsWith("-")).toList());
    arguments.addAll(
        List.of("-cp", System.getProperty("java.class.path"), ChildNode.class.getName()));
    arguments.addAll(
        List.of(
            "spring.datasource.url=" + url,
            "spring.datasource.username=" + server.user(),
            "spring.datasource.password=" + server.password(),
            "namedlock.lease=3"));
    Stream.of(properties).filter(property -> !property.startsWith("-")).forEach(arguments::add);
    jvm =
        new ChildJvm(
            arguments,
            line -> {
              if (line.startsWith("> ")) {
                lines.add(line.substring(2));
              }
            });
  }

  /** The next thing that it reports. */
  String next() throws InterruptedException {
    String line = lines.poll(60, SECONDS);
    assertThat(line).as(jvm::lastOutput).isNotNull();
    return line;
  }

  void tell(String command, String expected) throws InterruptedException {
    jvm.send(command);
    assertThat(next()).as(jvm::lastOutput).isEqualTo(expected);
  }

  void skipUntil(String expected) throws InterruptedException {
    for (String line = next(); !expected.equals(line); ) {
      line = next();
    }
  }

  @Override
  public void close() {
    jvm.close();
  }

  public static void main(String[] properties) throws IOException {
    App app = start(properties);
    if (app.context.getEnvironment().containsProperty("unfenced")) {
      app.get(AbstractPlatformTransactionManager.class)
          .setTransactionExecutionListeners(new ArrayList<>());
    }
    AtomicBoolean stop = new AtomicBoolean();
    List<Waits.Task<Object>> workers = new ArrayList<>();
    CountDownLatch go = latch();
    Runnable unblockLog = () -> {};
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String command; (command = input.readLine()) != null; ) {
      String[] words = command.split(" ", -1);
      switch (words[0]) {
        case "hold" -> inThread(() -> hold(app.locks(), words[1]));
        case "hold-every-kind" -> holdEveryKind(app.locks());
        case "call" -> say(outcome(() -> app.locks().run(words[1], app.locks()::assertHeld)));
        case "fill-heap" ->
            Bookkeeper.betweenTransactions(() -> Trouble.fillHeap(Long.parseLong(words[1])));
        case "overflow" -> workers.add(inThread(() -> overflow(app.locks(), words[1])));
        case "contend" -> workers.add(inThread(() -> contend(app.locks(), words[1], stop)));
        case "block-log" -> unblockLog = Trouble.blockLog();
        case "unblock-log" -> unblockLog.run();
        case "start-thread" -> say(Trouble.canStartThread() ? "started" : "no thread");
        case "ping" -> say("pong");
        case "half-a-line" -> System.err.print("Exception in thread ");
        case "increment" -> inThread(() -> increment(app, go));
        case "go" -> go.countDown();
        case "lead" -> app.get(NamedLockRegistryUser.class).standForElection(ChildNode::say);
        case "book" -> {
          workers.addAll(new Bookkeeper(app).start(stop));
          say("booking");
        }
        case "stop" -> {
          stop.set(true);
          workers.forEach(Waits.Task::failure);
          say("stopped");
        }
        default -> throw new IllegalArgumentException(command);
      }
    }
    Runtime.getRuntime().halt(0);
  }

  /** Tries again as a supervisor would, because a read-only server stops start-up. */
  private static App start(String[] properties) {
    while (true) {
      try {
        return new App(
                Counter.class, Bookkeeper.Books.class, Billers.class, NamedLockRegistryUser.class)
            .with(properties)
            .start();
      } catch (InvalidLockException readOnly) {
        sleep(200);
      }
    }
  }

  private static void increment(App app, CountDownLatch go) {
    Throwable failure =
        catchThrowable(
            () ->
                app.get(Counter.class)
                    .incrementUndisturbed(
                        () -> {
                          say("inside");
                          await(go);
                        }));
    say(failure == null ? "committed" : failure.getClass().getSimpleName());
  }

  private static String outcome(Runnable call) {
    Throwable failure = catchThrowable(call::run);
    return failure == null ? "done" : failure.toString();
  }

  /** Notes the time of an interrupt without using any memory, and reports it when there is some. */
  private static void hold(NamedLocks locks, String name) {
    HeldLock lock = locks.acquire(name);
    long toldAt = System.currentTimeMillis();
    // These calls also link the ones below, while there is memory for that.
    LockSupport.parkNanos(1);
    say("holding " + (lock.isHeld() && !Trouble.isHeapFull() && !Thread.interrupted()));
    while (!Thread.interrupted()) {
      LockSupport.parkNanos(5_000_000);
      toldAt = System.currentTimeMillis();
    }
    // A line that is printed with too little memory can come out, and throw as well.
    while (Trouble.isHeapFull()) {
      LockSupport.parkNanos(20_000_000);
    }
    say("told " + toldAt);
    outcome(lock::close);
  }

  /** Says "holding" and, when it is interrupted, "told", for each kind and for a leader. */
  private static void holdEveryKind(NamedLocks locks) {
    Runnable stay =
        () -> {
          say("holding");
          say(catchThrowable(latch()::await) instanceof InterruptedException ? "told" : "failed");
        };
    for (Kind kind : Kind.values()) {
      inThread(() -> locks.run(kind.lock, kind.options, stay));
    }
    locks.lead("outbox", stay::run);
  }

  private static void overflow(NamedLocks locks, String name) {
    LockOptions patient = LockOptions.defaults().withTimeout(Duration.ofSeconds(2));
    Runnable call = () -> locks.run(name, patient, () -> {});
    outcome(call);
    say(Trouble.overflowInside(call) > 10 ? "overflowed" : "hardly overflowed");
  }

  private static void contend(NamedLocks locks, String name, AtomicBoolean stop) {
    while (!stop.get()) {
      String outcome = outcome(() -> locks.run(name, locks::assertHeld));
      if (!outcome.equals("done")) {
        say(outcome);
      }
    }
  }

  /** A thread that dies of a full heap leaves half a line behind, so a report starts a new one. */
  private static void say(String what) {
    System.out.print("\n> " + what + "\n");
  }
}
