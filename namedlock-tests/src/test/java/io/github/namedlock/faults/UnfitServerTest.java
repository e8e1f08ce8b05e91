package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Logs;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.LocalServer;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Servers and proxies on which a lock would not mean what it says. */
class UnfitServerTest extends ServerTest {

  @Test
  void aGaleraNodeIsRefusedUnlessItIsTheSingleWriter() {
    assumeTrue(Files.exists(Path.of("/etc/debian_version")), "Galera comes from Debian's packages");
    Server galera = closeLater(LocalServer.startGalera());
    String url = galera.url(galera.createDatabase());
    assertThatThrownBy(app(Counter.class).on(galera, url)::start)
        .isInstanceOf(InvalidLockException.class)
        .hasMessageContaining("Galera")
        .hasMessageContaining("namedlock.single-writer");
    NamedLocks locks = app().on(galera, url).with("namedlock.single-writer=true").start().locks();
    assertThat(locks.call("a", () -> locks.isFree("a"))).isFalse();
  }

  @Test
  void aServerThatReportsAnOldVersionIsRefused() {
    Relay relay = relay();
    String query =
        "SHOW VARIABLES WHERE Variable_name IN ('version', 'read_only', 'innodb_read_only',"
            + " 'wsrep_on',";
    rewrite(relay, query, "SELECT 'version', '5.7.4-m14' FROM DUAL WHERE '' NOT IN (", () -> true);
    assertThatThrownBy(app(relay, Counter.class)::start)
        .hasMessageContaining("5.7.4")
        .hasMessageContaining("a second GET_LOCK frees the first");
  }

  @Test
  void aProxyThatIgnoresWaitTimeoutIsReportedAndCommitsAreStillChecked() {
    outsider.createCounter();
    Logs logs = closeLater(new Logs());
    Relay relay = relay();
    relay.onRequest(
        bytes -> {
          String chunk = new String(bytes, StandardCharsets.ISO_8859_1);
          int set = chunk.indexOf("SET ");
          return set < 0 || !chunk.contains("SESSION wait_timeout")
              ? bytes
              : (chunk.substring(0, set) + "DO 0" + " ".repeat(chunk.length() - set - 4))
                  .getBytes(StandardCharsets.ISO_8859_1);
        });
    Counter counter = app(relay, Counter.class).start().get(Counter.class);
    eventually(() -> assertThat(logs.lines("WARN SET wait_timeout had no effect")).hasSize(1));
    counter.increment(() -> {});
    assertThatThrownBy(() -> counter.incrementUndisturbed(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(outsider.total()).isOne();
    counter.increment(() -> {});
    assertThat(outsider.isFree("counter")).isTrue();
  }
}
