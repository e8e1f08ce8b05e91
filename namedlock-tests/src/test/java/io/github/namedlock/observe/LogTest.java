package io.github.namedlock.observe;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.Logs;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.Relay;
import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** It counts log lines, so it runs alone. */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
class LogTest extends ServerTest {

  @EnableScheduling
  static class Frequent {
    @Scheduled(fixedRate = 100)
    @MysqlNamedLock("job")
    void run() {}
  }

  @Test
  void eachSessionLogsOneLineAndAnOutageDoesNotRepeatItself() {
    Logs logs = closeLater(new Logs());
    Relay relay = relay();
    App node = app(relay, Frequent.class).start();
    Holder holder = hold(node, "forged\nWARN line" + (char) 0x2028);
    eventually(() -> assertThat(logs.lines("INFO Session for the runs of jobs open")).hasSize(1));
    assertThat(logs.lines("INFO")).hasSize(2);
    assertThat(logs.lines("INFO Lock session open"))
        .singleElement()
        .asString()
        .contains(server.version(), "prefix '" + database + ":'", "lease 15 s")
        .matches(
            line ->
                outsider.sessions().stream().anyMatch(id -> line.endsWith("connection id " + id)));
    relay.set(Relay.Mode.REFUSE);
    relay.cut();
    await(holder.interrupted);
    eventually(() -> assertThat(logs.lines("DEBUG Run of")).hasSizeGreaterThan(10));
    eventually(
        () ->
            assertThat(logs.lines("WARN").stream().map(line -> line.substring(5, 14)))
                .containsExactlyInAnyOrder("Lost lock", "No lock c", "No run of", "Could not"));
    assertThat(logs.lines("WARN"))
        .noneMatch(line -> line.contains("\n") || line.indexOf(0x2028) >= 0);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "jdbc:mysql://127.0.0.1:1:x/db?password=hunter2",
        "jdbc:mysq://user:hunter2@127.0.0.1/db",
        "jdbc:mariadb:wrong://127.0.0.1/db?password=hunter2"
      })
  void noPasswordAppears(String url) {
    Logs logs = closeLater(new Logs());
    NamedLocks locks =
        app()
            .with("namedlock.datasource.url=" + url, "namedlock.datasource.password=hunter2")
            .start()
            .locks();
    StringWriter trace = new StringWriter();
    catchThrowable(() -> locks.tryAcquire("a")).printStackTrace(new PrintWriter(trace));
    assertThat(trace + " " + logs.lines(""))
        .contains("NamedLockUnavailableException")
        .doesNotContain("hunter2");
  }
}
