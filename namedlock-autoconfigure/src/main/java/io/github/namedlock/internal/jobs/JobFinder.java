package io.github.namedlock.internal.jobs;

import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.beans.factory.config.EmbeddedValueResolver;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.Schedules;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.support.ScheduledMethodRunnable;
import org.springframework.scheduling.support.ScheduledTaskObservationContext;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/**
 * Puts a {@link JobScheduler} in front of the application's scheduler, and tells it which of the
 * tasks that it is given are locked methods. The monitor guards the candidates.
 */
public final class JobFinder
    implements SchedulingConfigurer, ApplicationListener<ContextRefreshedEvent>, Ordered {

  /** The classes whose fields lead from a scheduled task to its method. */
  public static final List<String> TASK_WRAPPERS =
      List.of(
          "org.springframework.scheduling.config.Task$OutcomeTrackingRunnable",
          "org.springframework.scheduling.annotation.ScheduledAnnotationReactiveSupport$SubscribingRunnable");

  private record Candidate(ScheduledJob.Target target, Set<Timetable> matched) {}

  private final ConfigurableBeanFactory beans;
  private final Supplier<Jobs> jobs;
  private final List<Candidate> candidates = new ArrayList<>();
  private boolean schedulingEnabled;

  public JobFinder(ConfigurableBeanFactory beans, Supplier<Jobs> jobs) {
    this.beans = beans;
    this.jobs = jobs;
  }

  /** Notes a bean's locked methods, before Spring schedules them. */
  public synchronized void add(String beanName, Object bean, Collection<LockedMethod> methods) {
    for (LockedMethod method : methods) {
      if (method.isJob()) {
        candidates.add(
            new Candidate(new ScheduledJob.Target(beanName, bean, method), new HashSet<>()));
      }
    }
  }

  /** Last, so that it wraps whichever scheduler the application's own configurers have set. */
  @Override
  public int getOrder() {
    return Ordered.LOWEST_PRECEDENCE;
  }

  @Override
  public synchronized void configureTasks(ScheduledTaskRegistrar registrar) {
    schedulingEnabled = true;
    TaskScheduler scheduler = registrar.getScheduler();
    if (scheduler != null) {
      registrar.setTaskScheduler(new JobScheduler(scheduler, this, jobs));
    }
  }

  /**
   * Spring's wrappers hide a task's method, and their {@code toString()} is the same for two beans
   * behind one interface. So this reads their fields, and start-up fails if that finds too little.
   */
  synchronized ScheduledJob.@Nullable Target match(Runnable task, Timetable timetable) {
    Object inner = candidates.isEmpty() ? null : field(task, "runnable");
    ScheduledTaskObservationContext context =
        inner instanceof ScheduledMethodRunnable plain
            ? new ScheduledTaskObservationContext(plain.getTarget(), plain.getMethod())
            : field(inner, "contextSupplier") instanceof Supplier<?> reactive
                ? (ScheduledTaskObservationContext) reactive.get()
                : null;
    Object bean = inner instanceof ScheduledMethodRunnable plain ? plain.getTarget() : null;
    Candidate found = null;
    for (Candidate candidate : candidates) {
      if (context != null && isFor(candidate.target(), bean, context)) {
        found = candidate;
        // Reactive tasks show only a class, whose beans are scheduled in order of creation.
        if (candidate.matched().add(timetable)) {
          break;
        }
      }
    }
    return found == null ? null : found.target();
  }

  private static boolean isFor(
      ScheduledJob.Target target, @Nullable Object bean, ScheduledTaskObservationContext context) {
    if (!target.method().method().getName().equals(context.getMethod().getName())) {
      return false;
    }
    for (Object layer = bean; layer != null; layer = AopProxyUtils.getSingletonTarget(layer)) {
      if (layer == target.bean()) {
        return true;
      }
    }
    return bean == null && context.getMethod().equals(target.method().method());
  }

  private static @Nullable Object field(@Nullable Object wrapper, String name) {
    Field field =
        wrapper != null && TASK_WRAPPERS.contains(wrapper.getClass().getName())
            ? ReflectionUtils.findField(wrapper.getClass(), name)
            : null;
    if (field == null) {
      return null;
    }
    ReflectionUtils.makeAccessible(field);
    return ReflectionUtils.getField(field, wrapper);
  }

  @Override
  public synchronized void onApplicationEvent(ContextRefreshedEvent event) {
    if (!schedulingEnabled
        || event.getApplicationContext().getAutowireCapableBeanFactory() != beans) {
      return;
    }
    for (Candidate candidate : candidates) {
      Method method = candidate.target().method().method();
      if (candidate.matched().isEmpty() && isSwitchedOn(method)) {
        throw new InvalidLockException(
            method,
            "its scheduled task did not pass through this library, so every node would do each run",
            "Give any SchedulingConfigurer that sets a scheduler an @Order, so that it runs first."
                + " Or set oncePerRun = false.");
      }
    }
  }

  private boolean isSwitchedOn(Method method) {
    EmbeddedValueResolver resolver = new EmbeddedValueResolver(beans);
    return AnnotatedElementUtils.getMergedRepeatableAnnotations(
            method, Scheduled.class, Schedules.class)
        .stream()
        .anyMatch(
            schedule ->
                schedule.fixedRate() >= 0
                    || schedule.fixedDelay() >= 0
                    || Stream.of(
                            schedule.cron(),
                            schedule.fixedRateString(),
                            schedule.fixedDelayString())
                        .map(resolver::resolveStringValue)
                        .anyMatch(
                            text ->
                                StringUtils.hasLength(text)
                                    && !Scheduled.CRON_DISABLED.equals(text)));
  }
}
