package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.inThread;

import io.github.namedlock.Leadership;
import io.github.namedlock.LockMode;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Kind;
import io.github.namedlock.support.Waits.Task;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;

/** One node's work in the {@link ChaosTest}, under every kind of lock. */
final class Bookkeeper {

  static class Books {
    @Autowired JdbcTemplate jdbc;

    @Transactional
    @MysqlNamedLock(value = "account:#{#id}", timeout = "1")
    void book(int id) {
      addOne(id);
    }

    @Transactional
    @MysqlNamedLock(value = "journal", mode = LockMode.WRITE, timeout = "1")
    void bookAsWriter() {
      addOne(3);
    }

    /** Only a committed row counts, because a reader that has lost its lock may see anything. */
    @Transactional(isolation = Isolation.READ_COMMITTED)
    @MysqlNamedLock(value = "journal", mode = LockMode.READ, timeout = "1")
    void audit() {
      int before = total(3);
      LockSupport.parkNanos(2_000_000);
      jdbc.update("INSERT INTO audit (moved) VALUES (?)", total(3) - before);
    }

    /** The leader's own lock is all that protects it. */
    @Transactional
    void bookAsLeader() {
      addOne(4);
    }

    /** A committed row is a span, on the server's clock, throughout which it had a permit. */
    @Transactional
    @MysqlNamedLock(value = "desk", permits = "2", timeout = "1")
    void visit() {
      String came = jdbc.queryForObject("SELECT CONCAT(NOW(6))", String.class);
      LockSupport.parkNanos(5_000_000);
      jdbc.update("INSERT INTO visit (came, went) VALUES (?, NOW(6))", came);
    }

    private void addOne(int id) {
      int total = total(id);
      jdbc.update(
          "INSERT INTO ledger (account, seen, node) VALUES (?, ?, ?)",
          id,
          total,
          ProcessHandle.current().pid());
      jdbc.update("UPDATE counter SET total = ? WHERE id = ?", total + 1, id);
    }

    private int total(int id) {
      return jdbc.queryForObject("SELECT total FROM counter WHERE id = ?", Integer.class, id);
    }
  }

  private static final ReentrantReadWriteLock TRANSACTIONS = new ReentrantReadWriteLock();

  private final NamedLocks locks;
  private final Books books;

  Bookkeeper(App app) {
    locks = app.locks();
    books = app.get(Books.class);
  }

  /**
   * A full heap must meet the locks, but not Spring's own transaction code. That can commit half a
   * transaction when its rollback finds no memory, with or without a lock.
   */
  static void betweenTransactions(Runnable trouble) {
    TRANSACTIONS.writeLock().lock();
    try {
      trouble.run();
    } finally {
      TRANSACTIONS.writeLock().unlock();
    }
  }

  List<Task<Object>> start(AtomicBoolean stop) {
    Leadership leadership =
        locks.lead(
            "clerk",
            () -> {
              while (true) {
                transaction(books::bookAsLeader);
                Thread.sleep(10);
              }
            });
    Random random = new Random(1);
    List<Runnable> work =
        List.of(
            () -> transaction(() -> books.book(1 + random.nextInt(2))),
            () -> transaction(() -> books.book(1 + random.nextInt(2))),
            () -> transaction(random.nextInt(3) == 0 ? books::bookAsWriter : books::audit),
            () -> transaction(books::visit),
            () -> transaction(books::visit));
    return work.stream()
        .map(
            call ->
                inThread(
                    () -> {
                      repeatUntil(stop, call);
                      leadership.close();
                    }))
        .toList();
  }

  private static void repeatUntil(AtomicBoolean stop, Runnable call) {
    while (!stop.get()) {
      try {
        call.run();
      } catch (RuntimeException | Error fault) {
        LockSupport.parkNanos(5_000_000);
      }
    }
  }

  /** While the heap is full, it takes locks with no transaction instead. */
  private void transaction(Runnable call) {
    if (TRANSACTIONS.hasQueuedThreads() || !TRANSACTIONS.readLock().tryLock()) {
      for (Kind kind : Kind.values()) {
        locks.run(kind.lock, kind.options, () -> LockSupport.parkNanos(1_000_000));
      }
      return;
    }
    try {
      call.run();
    } finally {
      TRANSACTIONS.readLock().unlock();
    }
  }
}
