package io.github.namedlock.methods;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.OutcomeLog;
import io.github.namedlock.support.ServerTest;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.resilience.annotation.EnableResilientMethods;
import org.springframework.resilience.annotation.Retryable;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

class RetryableTest extends ServerTest {

  @EnableResilientMethods
  static class Work {
    @Retryable(includes = NamedLockBusyException.class, delay = 20, maxRetries = 1000)
    @MysqlNamedLock(value = "a", timeout = "0")
    public boolean run(BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  @EnableScheduling
  @EnableResilientMethods
  static class Job {
    @Autowired Queue<String> log;

    @Retryable(delay = 1)
    @Scheduled(fixedRateString = "P10000D")
    @MysqlNamedLock("job")
    public void run() {
      log.add("try");
      if (log.size() == 1) {
        throw new IllegalStateException("as the test wants");
      }
    }
  }

  @Test
  void aJobThatSucceedsOnItsSecondTryHasRun() {
    Queue<String> log = new ConcurrentLinkedQueue<>();
    app(Job.class)
        .bean("log", Queue.class, log)
        .bean("outcomes", NamedLockListener.class, new OutcomeLog(log))
        .start();

    eventually(() -> assertThat(log).containsExactly("try", "try", "RAN"));
  }

  @Test
  void aBusyLockIsRetried() {
    CountDownLatch refusals = new CountDownLatch(2);
    Work work =
        app(Work.class)
            .bean(
                "listener",
                NamedLockListener.class,
                new NamedLockListener() {
                  @Override
                  public void busy(LockEvent event) {
                    refusals.countDown();
                  }
                })
            .start()
            .get(Work.class);
    Holder holder = hold(app().start(), "a");
    var call = inThread(() -> work.run(() -> outsider.isFree("a")));
    await(refusals);
    holder.close();
    assertThat(call.result()).isFalse();
  }
}
