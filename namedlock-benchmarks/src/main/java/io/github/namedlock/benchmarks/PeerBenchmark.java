package io.github.namedlock.benchmarks;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.infra.ThreadParams;
import org.openjdk.jmh.runner.IterationType;

/** Taking and releasing a lock, with each peer. */
@State(Scope.Benchmark)
public class PeerBenchmark {
  @Param("NAMEDLOCK")
  public Peer peer = Peer.NAMEDLOCK;

  private final List<Peer.Node> nodes = new ArrayList<>();
  private final AtomicInteger inside = new AtomicInteger();
  private final AtomicLongArray turns = new AtomicLongArray(2);
  private final Histogram waits = new ConcurrentHistogram(MILLISECONDS.toNanos(600_000), 2);
  private volatile boolean measuring;

  @Setup
  public void start(BenchmarkParams benchmark) {
    int count = benchmark.getBenchmark().contains("oneKey") ? 2 : 1;
    while (nodes.size() < count) {
      nodes.add(peer.start(benchmark.getThreads() / count));
    }
  }

  @Setup(Level.Iteration)
  public void noteIteration(IterationParams iteration) {
    measuring = iteration.getType() == IterationType.MEASUREMENT;
  }

  @TearDown
  public void stop() {
    if (nodes.size() == 2) {
      double share = 100.0 * Math.min(turns.get(0), turns.get(1)) / (turns.get(0) + turns.get(1));
      String wait =
          waits.getTotalCount() == 0
              ? ""
              : ", p99 wait %,.0f ms".formatted(waits.getValueAtPercentile(99) / 1e6);
      Stage.note("lesser node %.0f%%%s".formatted(share, wait));
    } else if (peer == Peer.NAMEDLOCK) {
      Stage.note(Product.sessions() + " connection");
    }
    nodes.forEach(node -> node.stop().run());
  }

  @Benchmark
  public void ownKey(ThreadParams thread) {
    nodes.get(0).locking().locked(thread.getThreadIndex(), () -> {});
  }

  @Benchmark
  public void oneKey(ThreadParams thread) {
    contend(thread.getThreadIndex() % 2, () -> {});
  }

  @Benchmark
  public void oneKeyWithWork(ThreadParams thread) {
    long asked = System.nanoTime();
    contend(
        thread.getThreadIndex() % 2,
        () -> {
          if (measuring) {
            waits.recordValue(System.nanoTime() - asked);
          }
          LockSupport.parkNanos(1_000_000);
        });
  }

  private void contend(int node, Runnable body) {
    nodes
        .get(node)
        .locking()
        .locked(
            -1,
            () -> {
              if (inside.incrementAndGet() != 1) {
                throw new IllegalStateException("Two holders overlapped");
              }
              body.run();
              turns.addAndGet(node, measuring ? 1 : 0);
              inside.decrementAndGet();
            });
  }
}
