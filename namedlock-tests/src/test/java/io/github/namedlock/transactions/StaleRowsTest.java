package io.github.namedlock.transactions;

import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.alibaba.druid.pool.DruidDataSource;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.dao.DataAccessException;
import org.springframework.transaction.support.TransactionTemplate;

/** Locks inside a REPEATABLE READ transaction, which may see rows from before them. */
class StaleRowsTest extends ServerTest {
  private App node;
  private Counter counter;

  @BeforeEach
  void startNode() {
    outsider.createCounter();
    node = app(Counter.class).start();
    counter = node.get(Counter.class);
  }

  private static void readThenIncrement(Counter counter) {
    counter.read();
    counter.increment(() -> {});
  }

  @Test
  void aTransactionThatHasReadIsRefusedANewLockWithTheWaysOut() {
    assertThatThrownBy(() -> node.inTransaction(() -> readThenIncrement(counter)))
        .isInstanceOf(NamedLockStaleReadException.class)
        .hasMessageMatching(".*before the transaction.*READ_COMMITTED.*allowStaleReads.*");
    assertThat(outsider.isFree("counter")).isTrue();
  }

  @Test
  void eachWayOutGivesTheRightTotal() {
    Runnable elsewhere = () -> inThread(() -> counter.increment(() -> {})).result();
    node.inReadCommitted(
        () -> {
          counter.read();
          elsewhere.run();
          counter.increment(() -> {});
        });
    node.inTransaction(
        () -> {
          counter.read();
          elsewhere.run();
          counter.incrementApart();
        });
    node.inTransaction(
        () -> {
          elsewhere.run();
          counter.increment(() -> {});
          counter.increment(() -> {});
        });
    node.locks().run("counter", () -> node.inTransaction(() -> readThenIncrement(counter)));
    node.inTransaction(
        () -> {
          counter.read();
          counter.incrementOnStaleRows();
        });
    App lenient = app(Counter.class).with("namedlock.allow-stale-reads=true").start();
    lenient.inTransaction(() -> readThenIncrement(lenient.get(Counter.class)));
    assertThat(outsider.total()).isEqualTo(10);
  }

  @Test
  void aLockThatAnExemptCallLeftBehindIsNoWayAroundTheRefusal() {
    assertThatThrownBy(
            () ->
                node.inTransaction(
                    () -> {
                      counter.read();
                      counter.incrementApart();
                      counter.increment(() -> {});
                    }))
        .hasMessageContaining("REPEATABLE READ");
    assertThat(outsider.total()).isOne();
  }

  @Test
  void aCallThatNeedsNoCheckDoesNotVouchForALaterLock() {
    Runnable work =
        () -> {
          node.locks().run("older", counter::read);
          counter.incrementApart();
          node.locks().run("older", () -> {});
          counter.increment(() -> {});
        };
    assertThatThrownBy(() -> node.inTransaction(work))
        .isInstanceOf(NamedLockStaleReadException.class);
    assertThat(outsider.total()).isOne();
  }

  @Test
  void theCheckLeavesAReadOnlyTransactionReadOnly() {
    TransactionTemplate readOnly = node.transaction();
    readOnly.setReadOnly(true);
    assertThatThrownBy(() -> readOnly.executeWithoutResult(status -> counter.increment(() -> {})))
        .isInstanceOf(DataAccessException.class);
    assertThat(outsider.total()).isZero();
  }

  @Test
  void druidsWallFilterLetsTheChecksThrough() throws SQLException {
    DruidDataSource druid = new DruidDataSource();
    druid.setUrl(server.url(database));
    druid.setUsername(server.user());
    druid.setPassword(server.password());
    druid.setFilters("stat,wall");
    App walled = app(Counter.class).bean("dataSource", DruidDataSource.class, druid).start();
    Counter own = walled.get(Counter.class);
    walled.inTransaction(() -> own.increment(() -> {}));
    assertThatThrownBy(() -> walled.inTransaction(() -> readThenIncrement(own)))
        .isInstanceOf(NamedLockStaleReadException.class);
    assertThatThrownBy(() -> own.incrementUndisturbed(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(outsider.total()).isOne();
  }
}
