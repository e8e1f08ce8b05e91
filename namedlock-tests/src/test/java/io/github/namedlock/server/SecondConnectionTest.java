package io.github.namedlock.server;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits.Task;
import io.github.namedlock.testkit.Relay;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.springframework.transaction.TransactionStatus;
import org.springframework.util.StringUtils;

/** The lock as a plain second connection sees it. */
class SecondConnectionTest extends ServerTest {

  static class Migration {
    @MysqlNamedLock(value = "migration", timeout = "${wait:60}")
    void run(Callable<?> body) throws Exception {
      body.call();
    }

    @MysqlNamedLock(value = "${shared:unused}", prefixed = false)
    void bare(Runnable body) {
      body.run();
    }
  }

  @Test
  void theNameIsHeldWhileTheMethodRunsAndFreeAfter() throws Exception {
    App node = app(Migration.class).start();
    node.get(Migration.class)
        .run(
            () -> {
              assertThat(outsider.getLock("migration", 0)).isZero();
              assertThat(outsider.getLock("migration", 1)).isZero();
              node.jdbc().execute("COMMIT");
              node.jdbc().execute("ROLLBACK");
              node.transaction().executeWithoutResult(status -> node.jdbc().execute("DO 1"));
              node.transaction().executeWithoutResult(TransactionStatus::setRollbackOnly);
              return assertThat(outsider.isFree("migration")).isFalse();
            });
    assertThat(outsider.isFree("migration")).isTrue();
  }

  @Test
  void theMethodsOwnExceptionArrivesUnchanged() {
    Migration migration = app(Migration.class).start().get(Migration.class);
    IOException own = new IOException("own");
    assertThatThrownBy(
            () ->
                migration.run(
                    () -> {
                      throw own;
                    }))
        .isSameAs(own)
        .hasNoSuppressedExceptions();
    assertThat(outsider.isFree("migration")).isTrue();
  }

  @Test
  void aNameHeldOutsideKeepsTheMethodOutUntilItIsReleased() {
    Migration migration = app(Migration.class).start().get(Migration.class);
    outsider.take("migration");
    AtomicInteger runs = new AtomicInteger();
    Task<Object> call =
        inThread(
            () -> {
              migration.run(runs::incrementAndGet);
              return null;
            });
    outsider.awaitWaiter();
    assertThat(runs).hasValue(0);
    outsider.release("migration");
    call.result();
    assertThat(runs).hasValue(1);
  }

  @Test
  void aBusyMessageNamesAScriptByConnectionAndAddress() {
    Migration migration = app(Migration.class).with("wait=0").start().get(Migration.class);
    outsider.take("migration");
    assertThatThrownBy(() -> migration.run(() -> null))
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining("connection " + outsider.id() + " from ");
  }

  @Test
  void aRefusalIsCheapAndStillNamesTheHolder() {
    String application = "spring.application.name=" + "long-name-".repeat(7);
    App holder = app().with(application).start();
    hold(holder, "a");
    Relay relay = relay();
    NamedLocks locks = app(relay).with(application).start().locks();
    locks.isFree("a");
    AtomicInteger looks = new AtomicInteger();
    relay.onRequest(
        bytes -> {
          looks.addAndGet(
              StringUtils.countOccurrencesOf(
                  new String(bytes, StandardCharsets.ISO_8859_1), "IS_USED_LOCK('\u001fn"));
          return bytes;
        });

    assertThat(locks.isFree("a") || locks.tryAcquire("a").isPresent()).isFalse();
    assertThat(looks).hasValue(0);
    for (int i = 0; i < 100; i++) {
      assertThatThrownBy(() -> locks.acquire("a", Duration.ZERO))
          .hasMessageMatching(
              ".* of .*long-name-@.*/" + ProcessHandle.current().pid() + " from .*");
    }
    assertThat(looks).as("one for each character, for all the refusals together").hasValue(64);
  }

  @Test
  void aNodeWhoseNameHasNothingInCommonWithOursIsSpeltToo() {
    hold(app().with("spring.application.name=Z_9 é~").start(), "a");

    assertThat(app().start().locks().holder("a").orElseThrow().node())
        .startsWith("Z_9__~@")
        .endsWith("/" + ProcessHandle.current().pid());
  }

  @Test
  void nullFromGetLockIsAnErrorAndNeitherBusyNorAcquired() {
    Relay relay = relay();
    NamedLocks locks = app(relay).start().locks();
    rewrite(relay, "GET_LOCK('" + database + ":a',0)", "NULL", () -> true);
    assertThatThrownBy(() -> locks.tryAcquire("a"))
        .isInstanceOf(NamedLockUnavailableException.class)
        .hasMessageContaining("NULL");
  }

  @Test
  void aStatementWhoseAnswersAreAllNullHarmsNoOtherLock() {
    Relay relay = relay();
    App node = app(relay).start();
    Holder other = hold(node, "other");
    rewrite(relay, "IFNULL(IS_USED_LOCK('" + database + ":a'),0)", "NULL", () -> true);
    assertThatThrownBy(() -> node.locks().isFree("a"))
        .isInstanceOf(NamedLockUnavailableException.class)
        .hasMessageContaining("NULL");
    assertThat(other.leave()).isNull();
  }

  @Test
  void aKilledWaitIsAnErrorAndHarmsNoOtherLock() {
    App node = app().start();
    Holder other = hold(node, "other");
    outsider.take("a");
    Task<HeldLock> waiter = inThread(() -> node.locks().acquire("a", Duration.ofSeconds(60)));
    eventually(
        () -> {
          outsider.waiting().forEach(id -> outsider.sql.execute("KILL QUERY " + id));
          assertThat(waiter.isDone()).isTrue();
        });
    assertThat(waiter.failure()).isInstanceOf(NamedLockUnavailableException.class);
    assertThat(other.leave()).isNull();
  }

  @Test
  void aStatementTimeLimitDoesNotCutWaitsShort() {
    String limit = isMariaDb() ? "max_statement_time=0.2" : "max_execution_time=200";
    App node = app().with("spring.datasource.hikari.connection-init-sql=SET " + limit).start();
    outsider.take("a");
    assertThatThrownBy(() -> node.locks().acquire("a", Duration.ofSeconds(1)))
        .isInstanceOf(NamedLockBusyException.class);
  }

  @Test
  void aBareNameIsSharedWithScripts() {
    app(Migration.class)
        .with("shared=" + database + ":script ")
        .start()
        .get(Migration.class)
        .bare(() -> assertThat(outsider.isFree("script")).isFalse());
  }

  @Test
  void thePrefixPropertyReplacesTheDatabaseName() {
    app()
        .with("namedlock.prefix=" + database + ":x/")
        .start()
        .locks()
        .run("a", () -> assertThat(outsider.isFree("x/a")).isFalse());
    app()
        .with("namedlock.prefix=")
        .start()
        .locks()
        .run(database + ":b", () -> assertThat(outsider.isFree("b")).isFalse());
  }

  @Test
  void anExceptionNamesTheLockThatFailedAsTheServerKnowsIt() {
    NamedLocks locks = app().start().locks();
    LockOptions atOnce = LockOptions.defaults().withTimeout(Duration.ZERO);
    outsider.take("b");
    assertThatThrownBy(() -> locks.acquire(List.of("a", "b", "c"), atOnce))
        .isInstanceOfSatisfying(
            NamedLockBusyException.class,
            busy -> assertThat(busy.lockName()).isEqualTo(database + ":b"));
  }

  @Test
  void anExceptionNamesTheLockAsItWasGivenIfNoServerHasAnswered() {
    Relay closed = relay();
    closed.close();
    NamedLocks locks = app(closed).start().locks();
    assertThatThrownBy(() -> locks.acquire("a", Duration.ZERO))
        .isInstanceOfSatisfying(
            NamedLockUnavailableException.class,
            unavailable -> assertThat(unavailable.lockName()).isEqualTo("a"));
  }
}
