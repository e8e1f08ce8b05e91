package io.github.namedlock.internal.jobs;

import io.github.namedlock.JobRun;
import org.jspecify.annotations.Nullable;

/** Keeps {@link JobRun#current()}. */
public final class CurrentRun {

  private static final ThreadLocal<@Nullable JobRun> ON_THREAD = new ThreadLocal<>();

  private CurrentRun() {}

  public static @Nullable JobRun get() {
    return ON_THREAD.get();
  }

  static @Nullable Object during(JobRun run, RunTag.Work work) throws Throwable {
    JobRun outer = ON_THREAD.get();
    ON_THREAD.set(run);
    try {
      return work.proceed();
    } finally {
      ON_THREAD.set(outer);
    }
  }
}
