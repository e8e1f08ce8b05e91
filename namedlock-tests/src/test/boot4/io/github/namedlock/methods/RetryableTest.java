package io.github.namedlock.methods;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.springframework.resilience.annotation.EnableResilientMethods;
import org.springframework.resilience.annotation.Retryable;

class RetryableTest extends ServerTest {

  @EnableResilientMethods
  static class Work {
    @Retryable(includes = NamedLockBusyException.class, delay = 20, maxRetries = 1000)
    @MysqlNamedLock(value = "a", timeout = "0")
    public boolean run(BooleanSupplier body) {
      return body.getAsBoolean();
    }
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
