package io.github.namedlock.benchmarks;

import com.zaxxer.hikari.HikariDataSource;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.ThreadParams;

/**
 * A locked {@code @Transactional} update: ours with its fence, plain {@code GET_LOCK} with none.
 */
@State(Scope.Benchmark)
public class TransactionBenchmark {
  private volatile boolean ours;

  private final Product product = new Product(Stage.get("url"), 32);
  private final HikariDataSource lockPool = Stage.pool(Stage.get("url"), 32);

  /** The two take turns, ours first, because the cost of a commit drifts from minute to minute. */
  @Setup(Level.Iteration)
  public synchronized void takeTurns() {
    boolean before = ours;
    ours = !before;
  }

  @TearDown
  public void stop() {
    lockPool.close();
    product.close();
  }

  @Benchmark
  public void update(ThreadParams thread) {
    int key = thread.getThreadIndex();
    Runnable update =
        () -> product.jdbc.update("UPDATE counter SET total = total + 1 WHERE id = ?", key);
    if (ours) {
      product.work.lockedTransaction(key, update);
    } else {
      Peer.plain(lockPool, key, () -> product.work.transaction(update));
    }
  }
}
