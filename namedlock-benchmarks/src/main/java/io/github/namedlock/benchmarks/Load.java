package io.github.namedlock.benchmarks;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Threads that each repeat a call for a time. */
final class Load {

  private Load() {}

  /** Returns the calls a second. {@code call} is given its thread's number. */
  static double rate(int threads, Duration length, IntConsumer call) {
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    LongAdder calls = new LongAdder();
    long start = System.nanoTime();
    long end = start + length.toNanos();
    IntStream.range(0, threads)
        .mapToObj(
            thread ->
                CompletableFuture.runAsync(
                    () -> {
                      while (System.nanoTime() - end < 0) {
                        call.accept(thread);
                        calls.increment();
                      }
                    },
                    pool))
        .toList()
        .forEach(CompletableFuture::join);
    double rate = 1e9 * calls.sum() / (System.nanoTime() - start);
    pool.shutdown();
    return rate;
  }
}
