package io.github.namedlock.internal.jobs;

import io.github.namedlock.JobOptions;
import java.lang.reflect.Method;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A job, whether it is annotated or registered in code. It can have several {@link Schedule}s. */
public interface Job {

  /** What events call it. */
  String name();

  /** What metrics call it. */
  String label();

  JobOptions options();

  /** As far as they can be known outside a call. */
  List<String> lockNames();

  /** Whether a call of this method, on this object, is a call of the job. */
  boolean isCalledAs(@Nullable Object target, Method method);

  /** Whether a call reaches the lock's advice on another thread, after the caller has returned. */
  boolean isAsync();

  /** Offers the tag of a due run, and returns whether the job may pick it up on another thread. */
  default boolean handOver(RunTag tag) {
    return false;
  }

  /** Calls it as the scheduler would. */
  void call();

  /** What {@code NamedJobs} and {@code JobRun} call it. */
  default String address(List<String> lockNames) {
    return options().id().isEmpty() ? String.join(",", lockNames) : options().id();
  }
}
