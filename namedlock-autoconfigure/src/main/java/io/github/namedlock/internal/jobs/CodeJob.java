package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.JobOptions;
import io.github.namedlock.OnBusy;
import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.tx.LockedCall;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.internal.tx.MethodTransaction;
import java.lang.reflect.Method;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * A job that was registered in code. It does for its task what the lock's advice does for a method.
 */
final class CodeJob implements Job {

  private static final Object[] NO_ARGUMENTS = {};

  private final Locker locker;
  private final String name;
  private final JobOptions options;
  volatile Runnable task;

  CodeJob(Locker locker, String name, JobOptions options, Runnable task) {
    this.locker = locker;
    this.name = name;
    this.options = options;
    this.task = task;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public String label() {
    return options.lockOptions().label();
  }

  @Override
  public JobOptions options() {
    return options;
  }

  @Override
  public List<String> lockNames() {
    return List.of(name);
  }

  @Override
  public boolean isCalledAs(@Nullable Object target, Method method) {
    return false;
  }

  @Override
  public boolean isAsync() {
    return false;
  }

  @Override
  public void call() {
    try {
      RunTag.current().claimer(this, this::lockNames).forEachPart(this::run);
    } catch (Throwable failure) {
      ReflectionUtils.rethrowRuntimeException(failure);
    }
  }

  private void run(RunPart part) throws Throwable {
    LockRequest.Name lock = new LockRequest.Name(part.lockName(name), label());
    LockedCall call;
    try {
      call =
          requireNonNull(
              locker.enter(
                  List.of(lock),
                  options.lockOptions(),
                  OnBusy.THROW,
                  MethodTransaction.NONE,
                  NO_ARGUMENTS));
    } catch (RuntimeException | Error e) {
      part.callEnded(RunOutcomes.refused(e), e);
      throw e;
    }
    try {
      part.work(
          call,
          () -> {
            task.run();
            return null;
          },
          () -> null);
    } catch (Throwable failure) {
      RunOutcomes.exit(call, failure, part::callEnded);
      throw failure;
    }
    RunOutcomes.exit(call, null, part::callEnded);
  }

  @Override
  public String toString() {
    return name;
  }
}
