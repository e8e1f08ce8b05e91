package io.github.namedlock.benchmarks;

import com.zaxxer.hikari.HikariDataSource;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.ThreadParams;

/**
 * A locked {@code @Transactional} update: ours with its fence, plain {@code GET_LOCK} with none.
 */
@State(Scope.Benchmark)
public class TransactionBenchmark {
  private final Product product = new Product(Stage.get("url"), 32);
  private final HikariDataSource lockPool = Stage.pool(Stage.get("url"), 32);

  @TearDown
  public void stop() {
    Stage.writeNotes(List.of("", ""));
    lockPool.close();
    product.close();
  }

  @Benchmark
  public void update(Turns turns, ThreadParams thread) {
    int key = thread.getThreadIndex();
    Runnable update =
        () -> product.jdbc.update("UPDATE counter SET total = total + 1 WHERE id = ?", key);
    if (turns.of(2) == 0) {
      product.work.lockedTransaction(key, update);
    } else {
      Peer.plain(lockPool, key, connection -> product.work.transaction(update));
    }
  }
}
