package io.github.namedlock.internal.method;

import io.github.namedlock.internal.jobs.Job;
import io.github.namedlock.internal.jobs.JobRegistry;
import io.github.namedlock.internal.jobs.Schedule;
import io.github.namedlock.internal.jobs.SchedulerDecorator;
import io.github.namedlock.internal.jobs.TaggingTask;
import io.github.namedlock.internal.jobs.Timetable;
import io.github.namedlock.internal.tables.OptionalTables;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.beans.factory.config.DestructionAwareBeanPostProcessor;
import org.springframework.beans.factory.config.EmbeddedValueResolver;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.util.ClassUtils;

/**
 * Finds the jobs in the beans' annotations, and puts a {@link SchedulerDecorator} in front of the
 * application's scheduler to tag their runs. The monitor guards the collections.
 *
 * <p>It has no order, which puts it last: as a configurer it wraps whichever scheduler the
 * application's own have set, and as a post-processor it follows the one for {@code @Async}.
 */
public final class JobFinder
    implements SchedulingConfigurer,
        DestructionAwareBeanPostProcessor,
        ApplicationListener<ContextRefreshedEvent> {

  /** How Spring describes a task. A monitoring agent's wrapper may say anything else. */
  private static final Pattern CLASS_AND_METHOD = Pattern.compile("[\\p{L}\\p{N}_$.]+\\.[^.@/()]+");

  /** One {@code @Scheduled} of a job. */
  private record Declared(AnnotatedJob job, Schedule schedule, Object fingerprint) {}

  private final ConfigurableBeanFactory beans;
  private final Supplier<JobRegistry> registry;
  private final Map<String, List<AnnotatedJob>> byBeanName = new LinkedHashMap<>();
  private final List<Declared> declared = new ArrayList<>();

  /** Those that have a task, and whether that task said which method it calls. */
  private final Map<Declared, Boolean> matched = new ConcurrentHashMap<>();

  private boolean schedulingEnabled;

  public JobFinder(ConfigurableBeanFactory beans, Supplier<JobRegistry> registry) {
    this.beans = beans;
    this.registry = registry;
  }

  public synchronized List<Job> jobs() {
    // Of a bean that is made again and again, the latest stands for all.
    Map<String, Job> byName = new LinkedHashMap<>();
    byBeanName.values().forEach(jobs -> jobs.forEach(job -> byName.put(job.name(), job)));
    return List.copyOf(byName.values());
  }

  /** Notes a bean's locked methods, before Spring schedules them. */
  public void add(String beanName, Object target, Collection<LockedMethod> methods) {
    for (LockedMethod method : methods) {
      if (method.isJob()) {
        add(new AnnotatedJob(beanName, target, method), timetables(method));
      }
    }
  }

  private List<Timetable> timetables(LockedMethod method) {
    try {
      return JobSettings.timetables(method.method, new EmbeddedValueResolver(beans));
    } catch (RuntimeException unreadable) {
      // Spring says what is wrong, if scheduling is on. Should it manage after all, match()
      // objects.
      return List.of();
    }
  }

  private synchronized void add(AnnotatedJob job, List<Timetable> timetables) {
    if (!job.options().catchUp().isZero()
        && !timetables.isEmpty()
        && timetables.stream().noneMatch(Timetable.Cron.class::isInstance)) {
      throw new InvalidLockException(
          job.method.method,
          "catchUp is for a cron, and a periodic job runs at start-up anyway",
          "Remove catchUp, or give the job a cron.");
    }
    byBeanName.computeIfAbsent(job.beanName, name -> new ArrayList<>()).add(job);
    List<String> keys = timetables.stream().map(Timetable::key).toList();
    for (int i = 0; i < keys.size(); i++) {
      String id = job.options().id();
      if (Collections.frequency(keys, keys.get(i)) > 1) {
        // One cron for several time zones. A fixed format.
        String own = id.isEmpty() ? job.method.method.getName() + "\n" + job.beanName : id;
        id = own + "\n" + Collections.frequency(keys.subList(0, i + 1), keys.get(i));
      }
      declared.add(
          new Declared(
              job, new Schedule(job, id, timetables.get(i)), timetables.get(i).fingerprint()));
    }
  }

  private synchronized List<AnnotatedJob> jobsOf(Object bean, String beanName) {
    return byBeanName.getOrDefault(beanName, List.of()).stream()
        .filter(job -> leadsTo(bean, job.target))
        .toList();
  }

  private static boolean leadsTo(Object proxy, Object target) {
    for (Object layer = proxy; layer != null; layer = AopProxyUtils.getSingletonTarget(layer)) {
      if (layer == target) {
        return true;
      }
    }
    return false;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    for (AnnotatedJob job : jobsOf(bean, beanName)) {
      job.bean = bean;
      RunTagAdvice.addTo(bean, job);
    }
    return bean;
  }

  @Override
  public synchronized boolean requiresDestruction(Object bean) {
    return declared.stream().anyMatch(entry -> leadsTo(entry.job.target, bean));
  }

  @Override
  public synchronized void postProcessBeforeDestruction(Object bean, String beanName) {
    declared.removeIf(entry -> leadsTo(entry.job.target, bean));
    matched.keySet().removeIf(entry -> leadsTo(entry.job.target, bean));
    byBeanName.getOrDefault(beanName, new ArrayList<>()).removeIf(job -> leadsTo(job.target, bean));
  }

  @Override
  public synchronized void configureTasks(ScheduledTaskRegistrar registrar) {
    schedulingEnabled = true;
    TaskScheduler scheduler = registrar.getScheduler();
    if (scheduler != null) {
      registrar.setTaskScheduler(
          new SchedulerDecorator(
              scheduler, (task, timetable) -> match(scheduler, task, timetable)));
    }
  }

  /**
   * Nothing public leads from a task to its bean, and a wrapper can hide even its method. So the
   * task gets every job that fits, and the call itself shows which it is.
   */
  private @Nullable TaggingTask match(TaskScheduler scheduler, Runnable task, Timetable timetable) {
    String description = String.valueOf(task);
    boolean described = CLASS_AND_METHOD.matcher(description).matches();
    List<Declared> fitting = withTimetable(timetable);
    fitting.removeIf(
        entry ->
            described ? !entry.job.isDescribedAs(description) : matched.getOrDefault(entry, false));
    if (fitting.isEmpty()) {
      refuseIfJob(description, timetable);
      return null;
    }
    Clock clock = SchedulerDecorator.clockOf(scheduler, task);
    // Beans are scheduled in the order in which they were made.
    Declared likely =
        fitting.stream()
            .filter(entry -> matched.putIfAbsent(entry, described) == null)
            .findFirst()
            .orElse(null);
    // If each has its task already, this one's state is shown nowhere.
    Schedule own =
        likely != null ? likely.schedule : new Schedule(fitting.get(0).job, "", timetable);
    own.setClock(clock);
    if (likely != null) {
      register(likely);
      fitting.remove(likely);
      fitting.add(0, likely);
    }
    return new TaggingTask(
        registry.get(),
        scheduler,
        task,
        own,
        fitting.stream().map(Declared::schedule).toList(),
        described);
  }

  private synchronized void refuseIfJob(String description, Timetable timetable) {
    for (List<AnnotatedJob> jobs : byBeanName.values()) {
      for (AnnotatedJob job : jobs) {
        if (description.equals(ClassUtils.getQualifiedMethodName(job.method.method))) {
          throw new InvalidLockException(
              job.method.method,
              "Spring has scheduled it with "
                  + timetable.key()
                  + ", and its annotation gave something else, so nodes could not agree on its"
                  + " runs",
              "Use a schedule that is the same each time it is read. Or set oncePerRun = false.");
        }
      }
    }
  }

  private void register(Declared entry) {
    String lack = registry.get().lacksTablesFor(entry.job.options());
    if (lack != null) {
      throw new InvalidLockException(entry.job.method.method, lack, OptionalTables.HOW_TO_GET);
    }
    Job rival = registry.get().add(entry.schedule);
    if (rival != null) {
      throw new InvalidLockException(
          entry.job.method.method,
          "job "
              + entry.job.name()
              + " has the same lock name and schedule as "
              + rival.name()
              + ", so each would take the other's runs",
          "Give the newer of the two a @NamedJob(id = \"…\"). If both have run side by side before,"
              + " give each its method's name as its id. Two beans of one class need lock names"
              + " that differ.");
    }
  }

  private synchronized List<Declared> withTimetable(Timetable timetable) {
    Object fingerprint = declared.isEmpty() ? "" : timetable.fingerprint();
    return declared.stream()
        .filter(entry -> entry.fingerprint.equals(fingerprint))
        .collect(Collectors.toCollection(ArrayList::new));
  }

  @Override
  public synchronized void onApplicationEvent(ContextRefreshedEvent event) {
    if (!schedulingEnabled
        || event.getApplicationContext().getAutowireCapableBeanFactory() != beans) {
      return;
    }
    for (Declared entry : declared) {
      if (!matched.containsKey(entry)) {
        throw new InvalidLockException(
            entry.job.method.method,
            "its scheduled task did not pass through this library, so every node would do each run",
            "Give any SchedulingConfigurer that sets a scheduler an @Order, so that it runs first."
                + " Or set oncePerRun = false.");
      }
    }
  }
}
