package io.github.namedlock.observe;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.observe.NamedLocksEndpoint;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.Relay;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.test.util.ReflectionTestUtils;

/** Listeners, the endpoint and health. */
class OnCallTest extends ServerTest {

  @Test
  void listenersHearEventsInOrderAndCannotHarmALock() {
    List<String> heard = new CopyOnWriteArrayList<>();
    CountDownLatch never = latch();
    App node =
        app()
            .bean(
                "stuck",
                NamedLockListener.class,
                new NamedLockListener() {
                  @Override
                  public void acquired(LockEvent event) {
                    await(never);
                  }
                })
            .bean(
                "noisy",
                NamedLockListener.class,
                new NamedLockListener() {
                  @Override
                  public void acquired(LockEvent event) {
                    heard.add("acquired " + event.name());
                    throw new IllegalStateException("as the test wants");
                  }

                  @Override
                  public void released(LockEvent event) {
                    heard.add("released " + event.name());
                  }

                  @Override
                  public void busy(LockEvent event) {
                    heard.add("busy " + event.name());
                  }
                })
            .start();
    outsider.take("b");
    node.locks().run("a", () -> assertThat(node.locks().tryAcquire("b")).isEmpty());
    assertThat(outsider.isFree("a")).isTrue();
    eventually(
        () ->
            assertThat(heard)
                .containsExactly(
                    "acquired " + database + ":a",
                    "busy " + database + ":b",
                    "released " + database + ":a"));
    never.countDown();
  }

  @EnableScheduling
  static class Daily {
    @Scheduled(fixedRateString = "P10000D")
    @MysqlNamedLock("daily")
    void run() {}
  }

  private App exposed(Class<?>... beans) {
    return app(beans).with("management.endpoints.web.exposure.include=namedlocks").start();
  }

  @Test
  void theEndpointIsUnexposedByDefault() {
    assertThat(app().start().context.getBeansOfType(NamedLocksEndpoint.class)).isEmpty();
  }

  @Test
  void theEndpointShowsLocksAndJobs() {
    App node = exposed(Daily.class);
    NamedLocksEndpoint endpoint = node.get(NamedLocksEndpoint.class);
    Holder holder = hold(node, "a");
    inThread(() -> node.locks().acquire("a", Duration.ofMinutes(1)).close());
    eventually(
        () ->
            assertThat(endpoint.summary().jobs())
                .singleElement()
                .satisfies(
                    job -> {
                      assertThat(job.lastOutcome()).isEqualTo(RunOutcome.RAN);
                      assertThat(job.nextDue())
                          .isEqualTo(job.lastDue().plus(Duration.ofDays(10_000)));
                    }));
    assertThat(endpoint.summary().locks())
        .singleElement()
        .satisfies(
            lock -> {
              assertThat(List.of(lock.name(), lock.thread(), lock.waiters()))
                  .isEqualTo(List.of(database + ":a", holder.task.thread.getName(), 1));
              assertThat(lock.age()).isPositive();
            });
  }

  @Test
  void aHolderOnAnotherNodeIsNamedWithoutAnyGrant() throws IOException {
    String user = "'" + database + "'@'%'";
    server.execute(
        "CREATE USER " + user + " IDENTIFIED BY 'secret'",
        "GRANT SELECT ON " + database + ".* TO " + user);
    closeLater(() -> server.execute("DROP USER " + user));
    hold(app().with("spring.application.name=Billing-2").start(), "a/b");
    App node =
        app()
            .with(
                "management.endpoints.web.exposure.include=namedlocks",
                "spring.datasource.username=" + database,
                "spring.datasource.password=secret")
            .start();

    NamedLocksEndpoint.Holders holders = node.get(NamedLocksEndpoint.class).holders("a", "b");
    assertThat(holders.prefixed().holder().connectionId()).isEqualTo(outsider.holder("a/b"));
    assertThat(holders.prefixed().holder().node())
        .matches("Billing-2@.+/" + ProcessHandle.current().pid());
    assertThat(holders.bare().holder()).isNull();

    Matcher runbook =
        Pattern.compile("(?s)```sql\n(WITH RECURSIVE.*?);\n```")
            .matcher(Files.readString(Path.of("../docs/operations.md")));
    assertThat(runbook.find()).isTrue();
    assertThat(
            node.jdbc()
                .queryForObject(
                    runbook.group(1).replace("shop:digest", database + ":a/b"), String.class))
        .isEqualTo(holders.prefixed().holder().node());
  }

  /** The indicator's type differs between Boot 3 and 4. */
  private static String health(App node) {
    return String.valueOf(
        (Object)
            ReflectionTestUtils.invokeMethod(
                node.context.getBean("namedlockHealthIndicator"), "health"));
  }

  @Test
  void healthIsDownWhileJobsHaveNoSessionForTheirMarkers() {
    Relay relay = relay();
    App node = app(relay, Daily.class).start();
    Long lockSession = node.locks().call("a", () -> outsider.holder("a"));
    eventually(() -> assertThat(outsider.sessions()).hasSize(2));

    relay.set(Relay.Mode.REFUSE);
    outsider.sessions().stream()
        .filter(id -> !id.equals(lockSession))
        .forEach(id -> outsider.sql.execute("KILL " + id));

    eventually(() -> assertThat(health(node)).startsWith("DOWN"));
    assertThat(node.locks().call("a", () -> outsider.holder("a"))).isEqualTo(lockSession);
    relay.set(Relay.Mode.PASS);
    eventually(() -> assertThat(health(node)).startsWith("UP"));
  }

  @Test
  void healthFollowsTheSessionAndOpensNone() {
    Relay relay = relay();
    App node = app(relay).start();
    assertThat(health(node)).startsWith("UP");
    assertThat(outsider.sessions()).isEmpty();
    node.locks().isFree("a");
    assertThat(health(node))
        .startsWith("UP")
        .contains("connectionId=" + outsider.sessions().get(0));
    relay.set(Relay.Mode.REFUSE);
    relay.cut();
    eventually(() -> assertThat(health(node)).startsWith("DOWN"));
    relay.set(Relay.Mode.PASS);
    eventually(() -> assertThat(health(node)).startsWith("UP"));
    assertThat(
            app()
                .with("management.health.namedlock.enabled=false")
                .start()
                .context
                .containsBean("namedlockHealthIndicator"))
        .isFalse();
  }
}
