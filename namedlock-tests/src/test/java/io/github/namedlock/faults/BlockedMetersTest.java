package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** A meter registry is the application's code, and may block for good. */
@Tag("any-server")
class BlockedMetersTest extends ServerTest {

  @EnableScheduling
  static class LeapDay {
    @Scheduled(cron = "0 0 0 29 2 *")
    @MysqlNamedLock("job")
    void run() {}
  }

  @Test
  void aHolderIsToldOfALossWhileTheRegistryBlocksOnAJobsMeters() {
    App node = app(LeapDay.class).start();
    Holder holder = hold(node, "a");
    CountDownLatch blocked = latch();
    CompletableFuture<Void> goOn = new CompletableFuture<>();
    closeLater(() -> goOn.complete(null));
    MeterRegistry registry = new SimpleMeterRegistry();
    registry
        .config()
        .onMeterAdded(
            meter -> {
              if (meter.getId().getName().startsWith("namedlock.job.")) {
                blocked.countDown();
                goOn.join();
              }
            });
    inThread(() -> node.get(MeterBinder.class).bindTo(registry));
    await(blocked);

    outsider.killHolder("a");

    await(holder.interrupted);
    goOn.complete(null);
    assertThat(holder.leave()).isInstanceOf(NamedLockLostException.class);
  }
}
