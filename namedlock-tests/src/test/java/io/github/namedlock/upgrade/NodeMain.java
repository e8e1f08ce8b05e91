package io.github.namedlock.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.namedlock.HeldLock;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Semaphore;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/**
 * A node that answers the commands on its standard input. It runs on every build of the library, so
 * it may use only the public API of the earliest.
 */
final class NodeMain {
  static final String ANSWER = "answer: ";
  static final String RUN = "run: ";

  private final App app;
  private final Deque<HeldLock> held = new ArrayDeque<>();
  private final Semaphore unblock = new Semaphore(0);

  private NodeMain(App app) {
    this.app = app;
  }

  @ConditionalOnProperty("jobs")
  @EnableScheduling
  static class Jobs {
    @Scheduled(cron = "* * * * * *")
    @MysqlNamedLock("cron")
    void cron() {}

    @Scheduled(fixedRate = 1000)
    @MysqlNamedLock("fixedRate")
    void fixedRate() {}

    // An earlier build does not know the annotation, and tells these two apart by their names.
    @Scheduled(cron = "* * * * * *")
    @MysqlNamedLock("twins")
    @NamedJob(id = "left")
    void left() {}

    @Scheduled(cron = "* * * * * *")
    @MysqlNamedLock("twins")
    @NamedJob(id = "right")
    void right() {}
  }

  static class RunPrinter implements NamedLockListener {
    @Override
    public void runEnded(RunEvent run) {
      String method = run.job().substring(run.job().lastIndexOf('.') + 1);
      System.out.println(RUN + method + " " + run.outcome() + " " + run.due().getEpochSecond());
    }

    @Override
    public void runSkipped(RunEvent run) {
      runEnded(run);
    }
  }

  public static void main(String[] properties) throws IOException {
    // A failure must end the JVM, whatever threads the context has started.
    Thread.currentThread()
        .setUncaughtExceptionHandler(
            (thread, failure) -> {
              failure.printStackTrace();
              Runtime.getRuntime().halt(1);
            });
    App app = new App(Counter.class, Jobs.class, RunPrinter.class);
    NodeMain node = new NodeMain(app.without("NamedLockExtras").with(properties).start());
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      System.out.println(ANSWER + node.answer(line.split(" ", 2)));
    }
    Runtime.getRuntime().halt(0);
  }

  private String answer(String[] command) {
    try {
      switch (command[0]) {
        case "ping" -> {}
        case "take" -> held.push(app.locks().acquire(command[1], Duration.ZERO));
        case "release" -> held.pop().close();
        case "increment" -> app.get(Counter.class).incrementUndisturbed(() -> {});
        case "block" ->
            app.get(ThreadPoolTaskScheduler.class).execute(unblock::acquireUninterruptibly);
        case "unblock" -> unblock.release();
        default -> throw new IllegalArgumentException(command[0]);
      }
      return "done";
    } catch (NamedLockBusyException e) {
      return "busy";
    }
  }
}
