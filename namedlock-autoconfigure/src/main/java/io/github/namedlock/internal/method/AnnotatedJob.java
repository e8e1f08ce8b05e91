package io.github.namedlock.internal.method;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.JobOptions;
import io.github.namedlock.internal.core.LockRequest;
import io.github.namedlock.internal.jobs.Job;
import io.github.namedlock.internal.jobs.RunTag;
import io.github.namedlock.internal.server.BackgroundLog;
import java.lang.reflect.Method;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.CoroutinesUtils;
import org.springframework.util.ReflectionUtils;
import reactor.core.publisher.Flux;

/** A locked {@code @Scheduled} method of one bean. */
final class AnnotatedJob implements Job {

  final String beanName;
  final Object target;
  final LockedMethod method;
  private final JobOptions options;

  /** What the scheduler calls, once the bean has all its proxies. */
  volatile Object bean;

  private final WaitingTags tags = new WaitingTags();

  AnnotatedJob(String beanName, Object target, LockedMethod method) {
    this.beanName = beanName;
    this.target = target;
    this.method = method;
    options = requireNonNull(method.jobOptions);
    bean = target;
  }

  @Override
  public String name() {
    return beanName + "." + method.method.getName();
  }

  @Override
  public String label() {
    return name();
  }

  @Override
  public JobOptions options() {
    return options;
  }

  /** A name can need something that only a call has, such as its tenant. Its template stands in. */
  @Override
  public List<String> lockNames() {
    try {
      return method.names(target, new Object[0]).stream().map(LockRequest.Name::text).toList();
    } catch (RuntimeException onlyInACall) {
      return method.templates().stream().map(NameTemplate::text).toList();
    }
  }

  @Override
  public boolean isCalledAs(@Nullable Object object, Method calledMethod) {
    return method.method.equals(calledMethod) && (object == null || object == target);
  }

  /** Whether Spring would describe its task like this, as {@code class.method}. */
  boolean isDescribedAs(String task) {
    String ending = "." + method.method.getName();
    return task.endsWith(ending)
        && Supertypes.of(bean.getClass()).stream()
            .anyMatch(type -> task.equals(type.getName() + ending));
  }

  @Override
  public boolean isAsync() {
    return method.isAsync();
  }

  /** Advice can move the subscription to a publisher off the scheduler's thread. */
  @Override
  public boolean handOver(RunTag tag) {
    if (method.adapter != null) {
      tags.add(tag);
    }
    return method.isReactive();
  }

  /**
   * Where a call that is made now finds its tag later, if it has one. Spring calls a method that
   * returns a publisher only once, before anyone else can, and subscribes to that for each run.
   */
  Supplier<@Nullable RunTag> tagOfCall(boolean firstCall) {
    RunTag now = RunTag.of(target, method.method);
    boolean scheduledPublisher = method.adapter != null && firstCall;
    return now == null && scheduledPublisher ? tags::take : () -> now;
  }

  @Override
  public void call() {
    Method invocable = AopUtils.selectInvocableMethod(method.method, bean.getClass());
    ReflectionUtils.makeAccessible(invocable);
    if (method.isReactive()) {
      Publishers.subscribe(method, invocable, bean);
    } else {
      ReflectionUtils.invokeMethod(invocable, bean);
    }
  }

  /** Loaded only where Reactor is. */
  private static final class Publishers {

    /** No scheduler hears of its failure, so that is logged here. */
    static void subscribe(LockedMethod method, Method invocable, Object bean) {
      Publisher<?> publisher =
          method.adapter == null
              ? CoroutinesUtils.invokeSuspendingFunction(
                  invocable, bean, (Object[]) invocable.getParameters())
              : method.adapter.toPublisher(ReflectionUtils.invokeMethod(invocable, bean));
      Flux.from(publisher)
          .subscribe(
              value -> {},
              failure ->
                  new BackgroundLog(AnnotatedJob.class)
                      .warn(
                          "A run of " + InvalidLockException.describe(invocable) + " failed",
                          failure));
    }
  }
}
