package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Logs;
import io.github.namedlock.support.Rewrite;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.LocalServer;
import io.github.namedlock.testkit.Relay;
import io.github.namedlock.testkit.Server;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Servers and proxies on which a lock would not mean what it says. */
@Tag("any-boot")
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
    closeLater(new Rewrite(relay, "@@version\\b", "'5.7.4-m14'"));
    assertThatThrownBy(app(relay, Counter.class)::start)
        .hasMessageContaining("5.7.4")
        .hasMessageContaining("a second GET_LOCK frees the first");
  }

  @Test
  void aProxyThatIgnoresWaitTimeoutIsReportedAndCommitsAreStillChecked() {
    outsider.createCounter();
    Logs logs = closeLater(new Logs());
    Relay relay = relay();
    closeLater(new Rewrite(relay, "SET SESSION wait_timeout.*", "DO 0"));
    Counter counter = app(relay, Counter.class).start().get(Counter.class);
    eventually(() -> assertThat(logs.lines("WARN SET wait_timeout had no effect")).hasSize(1));
    counter.increment(() -> {});
    assertThatThrownBy(() -> counter.incrementUndisturbed(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(outsider.total()).isOne();
    counter.increment(() -> {});
    assertThat(outsider.isFree("counter")).isTrue();
  }

  @Test
  void aProxyThatSwallowsTheGuardsStatementsIsReportedAndCommitsAreStillChecked() {
    outsider.createCounter();
    Logs logs = closeLater(new Logs());
    Relay relay = relay();
    closeLater(new Rewrite(relay, "(?s)SET @namedlock.*wait_timeout.*", "DO 0"));
    Counter counter = app(relay, Counter.class).start().get(Counter.class);
    counter.increment(() -> {});
    assertThat(logs.lines("WARN Something between the application and the server")).hasSize(1);
    assertThatThrownBy(() -> counter.incrementUndisturbed(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(outsider.total()).isOne();
  }

  @Test
  void tidbIsRefusedEvenAsASingleWriter() {
    Relay relay = relay();
    closeLater(new Rewrite(relay, "SHOW VARIABLES.*", "SELECT 'tidb_snapshot', ''"));
    assertThatThrownBy(app(relay, Counter.class).with("namedlock.single-writer=true")::start)
        .isInstanceOf(InvalidLockException.class)
        .hasMessageContainingAll("TiDB", "lapse");
  }

  @Test
  void anNdbSqlNodeIsRefusedUnlessItIsTheSingleWriter() {
    assumeTrue(System.getenv("NAMEDLOCK_MYSQLD") != null && !isMariaDb(), "NDB is MySQL's");
    Relay noManagementNode = relay();
    noManagementNode.set(Relay.Mode.REFUSE);
    Server ndb =
        closeLater(
            LocalServer.start(
                "--ndbcluster",
                "--ndb-connectstring=127.0.0.1:" + noManagementNode.port(),
                "--ndb-wait-connected=0",
                "--ndb-wait-setup=0"));
    // With no cluster behind it, the node cannot create a database.
    String url = ndb.url("mysql");
    assertThatThrownBy(app(Counter.class).on(ndb, url)::start)
        .isInstanceOf(InvalidLockException.class)
        .hasMessageContainingAll("NDB", "namedlock.single-writer");
    NamedLocks locks = app().on(ndb, url).with("namedlock.single-writer=true").start().locks();
    assertThat(locks.call("a", () -> locks.isFree("a"))).isFalse();
  }

  private App appWhoseFirstLockFails(int code, String message) {
    Relay relay = relay();
    String signal = "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO=%d, MESSAGE_TEXT='%s'";
    closeLater(
        new Rewrite(relay, "(?s)SELECT CONCAT_WS.*GET_LOCK.*", signal.formatted(code, message)));
    return app(relay, Counter.class);
  }

  @ParameterizedTest
  @CsvSource({
    "1235, GET_LOCK in cluster (WSREP_ON=ON)",
    "1105, Percona-XtraDB-Cluster prohibits use of GET_LOCK with pxc_strict_mode = ENFORCING"
  })
  void aServerThatDeniesGetLockIsRefused(int code, String message) {
    assertThatThrownBy(appWhoseFirstLockFails(code, message)::start)
        .isInstanceOf(InvalidLockException.class)
        .hasMessageContainingAll("denies GET_LOCK", message);
  }

  @Test
  void anotherErrorWithTheSameCodeDoesNotStopStartUp() {
    NamedLocks locks = appWhoseFirstLockFails(1105, "Unknown error").start().locks();
    assertThatThrownBy(() -> locks.tryAcquire("a"))
        .isInstanceOf(NamedLockUnavailableException.class)
        .hasMessageContaining("could not connect");
  }

  @Test
  void aReplicasAnswerToShowVariablesDoesNotSpeakForTheWriter() {
    Relay relay = relay();
    closeLater(
        new Rewrite(
            relay,
            "SHOW VARIABLES.*",
            "SELECT 'version', '5.6.1' UNION SELECT 'read_only', 'ON'"
                + " UNION SELECT 'wait_timeout', '28800'"));
    NamedLocks locks = app(relay, Counter.class).start().locks();
    locks.run("a", () -> assertThat(outsider.isFree("a")).isFalse());
  }

  @Test
  void factsFromASessionWithoutTheTokenAreNotBelieved() {
    Relay relay = relay();
    closeLater(new Rewrite(relay, "IS_USED_LOCK\\([^)]*\\)(?=.*@@version)", "IS_USED_LOCK('x')"));
    NamedLocks locks = app(relay).start().locks();
    assertThatThrownBy(() -> locks.tryAcquire("a"))
        .isInstanceOf(NamedLockUnavailableException.class)
        .hasMessageContaining("another session");
  }
}
