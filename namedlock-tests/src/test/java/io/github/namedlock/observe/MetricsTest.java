package io.github.namedlock.observe;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Observations;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits;
import io.github.namedlock.testkit.Relay;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

class MetricsTest extends ServerTest {
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  static class Keyed {
    @MysqlNamedLock("k:#{#keys}")
    void work(Object keys) {}
  }

  private App measured(App app) {
    app.start().get(MeterBinder.class).bindTo(registry);
    return app;
  }

  private double gauge(String name) {
    return registry.get("namedlock." + name).gauge().value();
  }

  private long waits(String label, String outcome) {
    return registry.get("namedlock.wait").tags("name", label, "outcome", outcome).timer().count();
  }

  @Test
  void aHundredThousandKeysAddNoMeters() {
    Keyed keyed = measured(app(Keyed.class)).get(Keyed.class);
    keyed.work("first");
    int meters = registry.getMeters().size();
    for (int from = 0; from < 100_000; from += 500) {
      keyed.work(IntStream.range(from, from + 500).toArray());
    }
    assertThat(registry.getMeters()).hasSize(meters);
    assertThat(waits("k:#{#keys}", "acquired")).isEqualTo(100_001);
    assertThat(registry.get("namedlock.hold").timer().count()).isEqualTo(100_001);
  }

  @Test
  void gaugesShowWhatIsHeldAwaitedAndPolled() {
    App node = measured(app().with("namedlock.max-connections=3"));
    assertThat(
            Stream.of("held", "waiters", "connections", "polled", "oldest.hold").map(this::gauge))
        .containsOnly(0.0);
    hold(node, "a");
    for (int i = 0; i < 5; i++) {
      String name = "busy" + i;
      outsider.take(name);
      inThread(() -> node.locks().acquire(name, Duration.ofMinutes(1)));
    }
    eventually(
        () ->
            assertThat(Stream.of("held", "waiters", "connections", "polled").map(this::gauge))
                .containsExactly(1.0, 5.0, 3.0, 3.0));
    eventually(() -> assertThat(gauge("oldest.hold")).isBetween(0.2, 60.0));
  }

  @Test
  void waitsAreTimedByOutcomeAndLossesAndRefusalsCounted() {
    outsider.createCounter();
    Relay relay = relay();
    App node = measured(app(relay, Counter.class));
    assertThatThrownBy(
            () ->
                node.get(Counter.class).incrementUndisturbed(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class);
    eventually(
        () ->
            assertThat(registry.get("namedlock.losses").tag("name", "counter").counter().count())
                .isOne());
    assertThat(registry.get("namedlock.commits.refused").tag("name", "counter").counter().count())
        .isOne();

    outsider.take("busy");
    assertThat(node.locks().tryAcquire("busy")).isEmpty();
    assertThat(waits("NamedLocks", "busy")).isOne();

    CyclicBarrier bothHold = new CyclicBarrier(2);
    LockOptions labelled = LockOptions.defaults().withLabel("mine");
    IntStream.range(0, 2)
        .mapToObj(
            i ->
                inThread(
                    () ->
                        node.locks()
                            .call(
                                "n" + i,
                                () -> {
                                  bothHold.await();
                                  return node.locks().call("n" + (1 - i), labelled, () -> i);
                                })))
        .toList()
        .forEach(Waits.Task::failure);
    assertThat(waits("mine", "deadlock")).isOne();

    relay.set(Relay.Mode.REFUSE);
    relay.cut();
    assertThatThrownBy(() -> node.locks().tryAcquire("a"))
        .isInstanceOf(NamedLockUnavailableException.class);
    assertThat(waits("NamedLocks", "unavailable")).isOne();
  }

  @EnableScheduling
  static class Moody {
    @Autowired AtomicReference<Runnable> body;

    @Scheduled(fixedRate = 250)
    @MysqlNamedLock(value = "job", timeout = "0")
    void run() {
      body.get().run();
    }
  }

  private double runs(RunOutcome outcome) {
    return registry
        .get("namedlock.job.runs")
        .tags("task", "metricsTest.Moody.run", "outcome", outcome.name().toLowerCase(Locale.ROOT))
        .counter()
        .count();
  }

  private void awaitRun(RunOutcome outcome) {
    eventually(() -> assertThat(runs(outcome)).isPositive());
  }

  @Test
  void everyOutcomeOfAJobIsCountedFromZero() {
    AtomicReference<Runnable> body = new AtomicReference<>(() -> {});
    Relay relay = relay();
    relay.set(Relay.Mode.REFUSE);
    measured(app(relay, Moody.class).bean("body", AtomicReference.class, body));
    assertThat(
            Stream.of(RunOutcome.values())
                .filter(outcome -> outcome != RunOutcome.UNAVAILABLE)
                .map(this::runs))
        .containsOnly(0.0);
    assertThat(gauge("job.last.success")).isZero();
    awaitRun(RunOutcome.UNAVAILABLE);
    relay.set(Relay.Mode.PASS);
    awaitRun(RunOutcome.RAN);
    assertThat(gauge("job.last.success"))
        .isBetween(Instant.now().getEpochSecond() - 30.0, Instant.now().getEpochSecond() + 1.0);
    body.set(
        () -> {
          throw new IllegalStateException("as the test wants");
        });
    awaitRun(RunOutcome.FAILED);
    outsider.take("job");
    awaitRun(RunOutcome.BUSY);
    outsider.release("job");
    body.set(
        () -> {
          body.set(() -> {});
          outsider.killHolder("job");
        });
    awaitRun(RunOutcome.LOST);
    measured(app(Moody.class).bean("body", AtomicReference.class, body));
    awaitRun(RunOutcome.ELSEWHERE);
    body.set(() -> sleep(1000));
    awaitRun(RunOutcome.STILL_RUNNING);
  }

  @Test
  void theAlertRulesUseRealMetricNames() throws IOException {
    App node =
        measured(
            app(Moody.class)
                .bean("body", AtomicReference.class, new AtomicReference<Runnable>(() -> {})));
    node.locks().run("a", () -> {});
    List<String> used =
        Pattern.compile("namedlock_[a-z_]+")
            .matcher(Files.readString(Path.of("../docs/operations.md")))
            .results()
            .map(MatchResult::group)
            .toList();
    assertThat(used)
        .hasSizeGreaterThan(10)
        .allSatisfy(name -> assertThat(registry.scrape()).containsPattern("(?m)^" + name + "[{ ]"));
  }

  @Test
  void waitingIsObserved() {
    List<Observation.Context> stopped = new CopyOnWriteArrayList<>();
    ObservationRegistry observations =
        Observations.onStop(
            context -> {
              stopped.add(context);
              throw new IllegalStateException("a faulty handler");
            });
    app(Keyed.class)
        .bean("observations", ObservationRegistry.class, observations)
        .start()
        .get(Keyed.class)
        .work(7);
    assertThat(stopped)
        .singleElement()
        .satisfies(
            context -> {
              assertThat(context.getName()).isEqualTo("namedlock.acquire");
              assertThat(
                      context.getAllKeyValues().stream()
                          .map(tag -> tag.getKey() + "=" + tag.getValue()))
                  .containsExactly("lock=k:7", "name=k:#{#keys}", "outcome=acquired");
            });
    assertThat(outsider.isFree("k:7")).isTrue();
  }
}
