package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The library's own threads, started on first use: one timer, and workers for what may block.
 *
 * <p>The timer is a plain loop, because the JDK's scheduler drops a task that has thrown once and
 * needs memory to sleep. The monitor guards only its start.
 */
public final class LibraryThreads implements Executor, AutoCloseable {

  /** The time from one tick of the timer to the next. */
  public static final long TICK_NANOS = MILLISECONDS.toNanos(50);

  /** A thread that fails to start is slow, and the JVM prints a warning for each. */
  private static final long PAUSE_AFTER_FAILED_START = MILLISECONDS.toNanos(250);

  private static final BackgroundLog log = new BackgroundLog(LibraryThreads.class);

  private final AtomicInteger count = new AtomicInteger();
  private final @Nullable ClassLoader classLoader = Thread.currentThread().getContextClassLoader();
  private final ThreadPoolExecutor workers =
      new ThreadPoolExecutor(
          0, Integer.MAX_VALUE, 30, SECONDS, new SynchronousQueue<>(), this::newWorker);
  private final Queue<Runnable> waitingForThread = new ConcurrentLinkedQueue<>();
  private final List<LongConsumer> tickTasks = new CopyOnWriteArrayList<>();
  private volatile Runnable urgentTask = () -> {};
  private volatile @Nullable Thread timer;
  private volatile long startNotBefore = System.nanoTime();
  private volatile long quietUntil = System.nanoTime();

  public LibraryThreads() {
    onTick(now -> startWaitingWork());
  }

  public Thread newThread(Runnable work) {
    Thread thread = new LibraryThread(work, "namedlock-" + count.incrementAndGet());
    thread.setContextClassLoader(classLoader);
    return thread;
  }

  private @Nullable Thread newWorker(Runnable work) {
    return System.nanoTime() - startNotBefore < 0 ? null : newThread(work);
  }

  /**
   * Runs work on a worker, as soon as there is one. After the shutdown it runs on the caller, so
   * that no future is left incomplete.
   */
  @Override
  public void execute(Runnable work) {
    if (!tryExecute(work)) {
      waitingForThread.add(work);
      if (workers.isShutdown()) {
        runWaitingWork();
      }
    }
  }

  /** Runs work on a worker now. Returns false if none is idle and none can be started. */
  public boolean tryExecute(Runnable work) {
    if (!(Thread.currentThread() instanceof LibraryThread)) {
      StackRoom.require();
    }
    try {
      workers.execute(work);
      return true;
    } catch (RejectedExecutionException noWorker) {
      return false;
    } catch (OutOfMemoryError noThread) {
      startNotBefore = System.nanoTime() + PAUSE_AFTER_FAILED_START;
      return false;
    }
  }

  private void startWaitingWork() {
    while (!waitingForThread.isEmpty() && tryExecute(this::runWaitingWork)) {
      // A worker takes one piece at a time, and that may keep it for good.
      LockSupport.parkNanos(MILLISECONDS.toNanos(1));
    }
    BackgroundLog.WRITER.resume();
  }

  private void runWaitingWork() {
    for (Runnable work; (work = waitingForThread.poll()) != null; ) {
      work.run();
    }
  }

  /**
   * Adds a task that must not block. At each tick all tasks are given the same {@link
   * System#nanoTime}, the latest added first, and they are called again whatever they throw.
   */
  public void onTick(LongConsumer task) {
    tickTasks.add(task);
  }

  /**
   * Sets what the timer does after each task that throws. While the heap is full, every such task
   * waits for the garbage collector, and a tick can take seconds.
   */
  public void onTrouble(Runnable task) {
    urgentTask = task;
  }

  public synchronized void startTimer() {
    if (timer == null) {
      Thread thread = newThread(this::keepTime);
      thread.start();
      timer = thread;
    }
  }

  /**
   * The JDK initialises the classes that an idle worker waits with only when the first one does. If
   * the heap is full just then, they are broken for good, and so is every worker.
   */
  private void initialiseWorkerQueue() {
    try {
      new SynchronousQueue<>().poll(1, MILLISECONDS);
    } catch (InterruptedException | Error trouble) {
      report(trouble);
    }
  }

  private void keepTime() {
    initialiseWorkerQueue();
    while (!workers.isShutdown()) {
      long now = System.nanoTime();
      for (int i = tickTasks.size() - 1; i >= 0; i--) {
        try {
          tickTasks.get(i).accept(now);
        } catch (RuntimeException | Error trouble) {
          runUrgentTask();
          report(trouble);
        }
      }
      LockSupport.parkNanos(TICK_NANOS);
    }
  }

  private void runUrgentTask() {
    try {
      urgentTask.run();
    } catch (RuntimeException | Error trouble) {
      report(trouble);
    }
  }

  /** Logs trouble that the library goes on after, once a minute at most. It never throws. */
  public void report(Throwable trouble) {
    try {
      if (System.nanoTime() - quietUntil >= 0) {
        log.warn("Some work on locks failed inside this JVM, and is being done again", trouble);
        quietUntil = System.nanoTime() + SECONDS.toNanos(60);
      }
    } catch (Error stillInTrouble) {
      // There is no memory or no stack for a log line.
    }
  }

  /** Whether the current thread is virtual. An interrupt closes the socket that it is using. */
  static boolean isVirtual() {
    return Thread.currentThread().getClass().getName().equals("java.lang.VirtualThread");
  }

  /** Whether the current thread can use a connection that others share. */
  public static boolean canUseSocket() {
    return !isVirtual() && StackRoom.exists();
  }

  @Override
  public void close() {
    workers.shutdown();
    runWaitingWork();
  }
}
