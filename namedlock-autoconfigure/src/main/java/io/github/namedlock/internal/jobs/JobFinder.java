package io.github.namedlock.internal.jobs;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.RunTagAdvice;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.time.Clock;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.beans.factory.config.EmbeddedValueResolver;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextRefreshedEvent;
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
 * tasks that it is given are locked methods. The monitor guards what has been matched.
 *
 * <p>It has no order, which puts it last: as a configurer it wraps whichever scheduler the
 * application's own have set, and as a post-processor it follows the one for {@code @Async}.
 */
public final class JobFinder
    implements SchedulingConfigurer, BeanPostProcessor, ApplicationListener<ContextRefreshedEvent> {

  /** The classes whose fields lead from a scheduled task to its method. */
  public static final List<String> TASK_WRAPPERS =
      List.of(
          "org.springframework.scheduling.config.Task$OutcomeTrackingRunnable",
          "org.springframework.scheduling.annotation.ScheduledAnnotationReactiveSupport$SubscribingRunnable");

  private record Candidate(ScheduledJob.Target target, Set<Timetable> matched) {}

  private final ConfigurableBeanFactory beans;
  private final Supplier<Jobs> jobs;
  private final List<Candidate> candidates = new CopyOnWriteArrayList<>();
  private boolean schedulingEnabled;

  public JobFinder(ConfigurableBeanFactory beans, Supplier<Jobs> jobs) {
    this.beans = beans;
    this.jobs = jobs;
  }

  /** Notes a bean's locked methods, before Spring schedules them. */
  public void add(String beanName, Object bean, Collection<LockedMethod> methods) {
    for (LockedMethod method : methods) {
      if (method.isJob()) {
        candidates.add(
            new Candidate(new ScheduledJob.Target(beanName, bean, method), new HashSet<>()));
      }
    }
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    for (Candidate candidate : candidates) {
      if (candidate.target().beanName().equals(beanName) && leadsTo(bean, candidate.target())) {
        RunTagAdvice.addTo(bean, candidate.target().method());
      }
    }
    return bean;
  }

  @Override
  public synchronized void configureTasks(ScheduledTaskRegistrar registrar) {
    schedulingEnabled = true;
    TaskScheduler scheduler = registrar.getScheduler();
    if (scheduler != null) {
      registrar.setTaskScheduler(
          new JobScheduler(scheduler, (task, timetable) -> createJob(scheduler, task, timetable)));
    }
  }

  private @Nullable ScheduledJob createJob(
      TaskScheduler scheduler, Runnable task, Timetable timetable) {
    ScheduledJob.Target target = match(task, timetable);
    if (target == null) {
      return null;
    }
    Clock clock = clockOf(scheduler, task);
    ScheduledJob job =
        new ScheduledJob(jobs.get(), target, timetable.in(clock.getZone()), scheduler, clock, task);
    jobs.get().add(job);
    return job;
  }

  /**
   * The clock of the scheduler that will run a task. Spring's router shows only the system's, but
   * lets a trigger see the real one. A trigger with no next time schedules nothing.
   */
  private static Clock clockOf(TaskScheduler scheduler, Runnable task) {
    AtomicReference<Clock> clock = new AtomicReference<>(scheduler.getClock());
    scheduler.schedule(
        task,
        context -> {
          clock.set(context.getClock());
          return null;
        });
    return requireNonNull(clock.get());
  }

  /**
   * Spring's wrappers hide a task's method, and their {@code toString()} is the same for two beans
   * behind one interface. So this reads their fields, and start-up fails if that finds too little.
   */
  private synchronized ScheduledJob.@Nullable Target match(Runnable task, Timetable timetable) {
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
    Method method = target.method().method();
    return bean == null
        ? context.getMethod().equals(method)
        : context.getMethod().getName().equals(method.getName()) && leadsTo(bean, target);
  }

  private static boolean leadsTo(Object proxy, ScheduledJob.Target target) {
    for (Object layer = proxy; layer != null; layer = AopProxyUtils.getSingletonTarget(layer)) {
      if (layer == target.bean()) {
        return true;
      }
    }
    return false;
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
