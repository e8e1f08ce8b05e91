package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.RunOutcome;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * Tells a run of a job from any other call. The scheduler puts the tag on its thread and calls the
 * task. If that reaches the job's lock, the lock's advice asks the tag for a {@link RunClaimer}. So
 * a call that other advice declines claims nothing, and leaves the run to another node.
 *
 * <p>A tag is for one job: the first of its candidates that is called. The monitor guards the
 * fields.
 */
public final class RunTag {

  private static final ThreadLocal<@Nullable RunTag> ON_THREAD = new ThreadLocal<>();

  /** What happens under a tag. */
  public interface Work {
    @Nullable Object proceed() throws Throwable;
  }

  private final DueRun run;
  private final List<Job> candidates;
  private final @Nullable Job expected;
  private final Consumer<List<RunClaimer>> onLeft;
  private final Map<List<String>, RunClaimer> claimers = new LinkedHashMap<>();
  private @Nullable Job reached;
  private @Nullable RunClaimer latest;
  private int threads;

  /**
   * @param expected the job to report on if none is reached, or null if the task may be no job
   * @param onLeft gets the claimers once a job has been reached, and the last thread that has the
   *     tag is done with it
   */
  RunTag(
      DueRun run, List<Job> candidates, @Nullable Job expected, Consumer<List<RunClaimer>> onLeft) {
    this.run = run;
    this.candidates = candidates;
    this.expected = expected;
    this.onLeft = onLeft;
  }

  /** This thread's tag, if it could be for a call of this method on this object. */
  public static @Nullable RunTag of(@Nullable Object target, Method method) {
    RunTag tag = ON_THREAD.get();
    return tag != null && tag.job(target, method) != null ? tag : null;
  }

  static RunTag current() {
    return requireNonNull(ON_THREAD.get());
  }

  private synchronized @Nullable Job job(@Nullable Object target, Method method) {
    return (reached != null ? Stream.of(reached) : candidates.stream())
        .filter(job -> job.isCalledAs(target, method))
        .findFirst()
        .orElse(null);
  }

  /** Calls the task with the tag on this thread. */
  void call(Runnable task) {
    try {
      around(
          () -> {
            task.run();
            return null;
          },
          expected != null
              && (expected.isAsync()
                  || (run.cause == DueRun.Cause.SCHEDULE && expected.handOver(this))));
    } catch (Throwable failure) {
      ReflectionUtils.rethrowRuntimeException(failure);
    }
  }

  /** Goes on with the call, which advice may have moved to this thread. */
  public @Nullable Object resume(Work work) throws Throwable {
    return ON_THREAD.get() == this ? work.proceed() : around(work, false);
  }

  private @Nullable Object around(Work work, boolean goesOnElsewhere) throws Throwable {
    RunTag outer = enter();
    try {
      Object result = work.proceed();
      if (!goesOnElsewhere) {
        reportIfUnreached(RunOutcome.ELSEWHERE, null);
      }
      return result;
    } catch (Throwable failure) {
      reportIfUnreached(RunOutcome.FAILED, failure);
      throw failure;
    } finally {
      leave(outer);
    }
  }

  private void reportIfUnreached(RunOutcome outcome, @Nullable Throwable failure) {
    if (expected != null && reach(expected)) {
      run.skipped(expected, RunClaimer.wholeRun(expected), outcome, failure);
    }
  }

  public synchronized boolean wasReached() {
    return reached != null;
  }

  /** Returns whether no job had been reached before. */
  private synchronized boolean reach(Job job) {
    boolean first = reached == null;
    reached = first ? job : reached;
    return first;
  }

  private @Nullable RunTag enter() {
    RunTag outer = ON_THREAD.get();
    ON_THREAD.set(this);
    synchronized (this) {
      threads++;
    }
    return outer;
  }

  private void leave(@Nullable RunTag outer) {
    ON_THREAD.set(outer);
    List<RunClaimer> left;
    synchronized (this) {
      // An @Async worker that has yet to come will find its claimers untouched.
      if (--threads > 0 || reached == null) {
        return;
      }
      left = List.copyOf(claimers.values());
    }
    left.forEach(RunClaimer::endCalls);
    onLeft.accept(left);
  }

  /** For a call for which {@link #of} gave this tag. */
  public RunClaimer claimer(
      @Nullable Object target, Method method, Supplier<List<String>> lockNames) {
    return claimer(requireNonNull(job(target, method)), lockNames);
  }

  /** The same lock names continue a run, as a retry does. Others are a claim of their own. */
  RunClaimer claimer(Job job, Supplier<List<String>> lockNames) {
    reach(job);
    List<String> names;
    try {
      names = lockNames.get();
    } catch (RuntimeException e) {
      run.skipped(job, RunClaimer.wholeRun(job), RunOutcome.FAILED, e);
      throw e;
    }
    RunClaimer previous;
    RunClaimer claimer;
    synchronized (this) {
      previous = latest;
      claimer = claimers.computeIfAbsent(names, key -> new RunClaimer(run, job, key));
      latest = claimer;
    }
    if (previous != null && previous != claimer) {
      previous.endSuccessfulParts();
    }
    return claimer;
  }
}
