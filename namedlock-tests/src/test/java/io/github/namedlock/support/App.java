package io.github.namedlock.support;

import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.tx.Locker;
import io.github.namedlock.testkit.Server;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.sql.DataSource;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.context.annotation.Configurations;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.ClassUtils;

/** One node: an application context with those of Boot's auto-configurations that a test needs. */
public final class App implements AutoCloseable {
  private static final List<String> AVAILABLE =
      ImportCandidates.load(AutoConfiguration.class, null).getCandidates();

  private final Set<String> autoConfigurations = new HashSet<>();
  private final Map<String, Object> properties = new HashMap<>();
  private final List<Class<?>> classes = new ArrayList<>();
  public final AnnotationConfigApplicationContext context =
      new AnnotationConfigApplicationContext();

  public App(Class<?>... beans) {
    classes.addAll(List.of(beans));
    auto(
        "NamedLock",
        "NamedLockExtras",
        "Aop",
        "PropertyPlaceholder",
        "ConfigurationProperties",
        "Lifecycle");
    auto(
        "DataSource",
        "JdbcTemplate",
        "DataSourceTransactionManager",
        "Transaction",
        "TaskExecution",
        "TaskScheduling");
  }

  /** Adds auto-configurations by their short names, which Boot 3 and 4 have in common. */
  public App auto(String... names) {
    autoConfigurations.addAll(List.of(names));
    return this;
  }

  public App without(String... names) {
    List.of(names).forEach(autoConfigurations::remove);
    return this;
  }

  public App with(String... assignments) {
    for (String assignment : assignments) {
      String[] parts = assignment.split("=", 2);
      properties.put(parts[0], parts[1]);
    }
    return this;
  }

  public App on(Server server, String url) {
    return with(
        "spring.datasource.url=" + url,
        "spring.datasource.username=" + server.user(),
        "spring.datasource.password=" + server.password(),
        "spring.datasource.hikari.minimum-idle=0");
  }

  public <T> App bean(String name, Class<T> type, T bean) {
    context.registerBean(name, type, () -> bean);
    return this;
  }

  public App start() {
    context
        .getEnvironment()
        .getPropertySources()
        .addLast(new MapPropertySource("test", properties));
    context.getBeanFactory().setConversionService(ApplicationConversionService.getSharedInstance());
    classes.forEach(context::register);
    context.register(
        Configurations.getClasses(
            AutoConfigurations.of(
                AVAILABLE.stream()
                    .filter(
                        name ->
                            autoConfigurations.contains(
                                ClassUtils.getShortName(name).replace("AutoConfiguration", "")))
                    .map(name -> ClassUtils.resolveClassName(name, null))
                    .toArray(Class<?>[]::new))));
    context.refresh();
    return this;
  }

  public <T> T get(Class<T> type) {
    return context.getBean(type);
  }

  public NamedLocks locks() {
    return get(NamedLocks.class);
  }

  /** Whether the pool's next connection is free of the fence's {@code wait_timeout}. */
  public boolean hasDefaultWaitTimeout() {
    return jdbc()
        .queryForObject("SELECT @@SESSION.wait_timeout = @@GLOBAL.wait_timeout", Boolean.class);
  }

  public JdbcTemplate jdbc() {
    return get(JdbcTemplate.class);
  }

  public TransactionTemplate transaction() {
    return new TransactionTemplate(get(PlatformTransactionManager.class));
  }

  public void inTransaction(Runnable work) {
    transaction().executeWithoutResult(status -> work.run());
  }

  public void inReadCommitted(Runnable work) {
    TransactionTemplate transaction = transaction();
    transaction.setIsolationLevel(TransactionDefinition.ISOLATION_READ_COMMITTED);
    transaction.executeWithoutResult(status -> work.run());
  }

  /** Binds an EntityManager to the thread, as open-in-view does for a request. */
  public void inView(Runnable request) {
    EntityManagerFactory factory = get(EntityManagerFactory.class);
    try (EntityManager view = factory.createEntityManager()) {
      TransactionSynchronizationManager.bindResource(factory, new EntityManagerHolder(view));
      request.run();
    } finally {
      TransactionSynchronizationManager.unbindResource(factory);
    }
  }

  public void inNewTransaction(Runnable work) {
    TransactionTemplate apart = transaction();
    apart.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
    apart.executeWithoutResult(status -> work.run());
  }

  /** Transactions of a second manager, which is set up as a bean would be. */
  public TransactionTemplate secondManager(DataSource dataSource) {
    JdbcTransactionManager second = new JdbcTransactionManager(dataSource);
    context.getBeanFactory().initializeBean(second, "secondManager");
    return new TransactionTemplate(second);
  }

  /** How many callers are queued on this node. Only for knowing when a test may go on. */
  public int waiters() {
    return waiters(locks());
  }

  public static int waiters(NamedLocks locks) {
    return ((Locker) locks)
        .engine().snapshot().stream().mapToInt(LockEngine.LockState::waiters).sum();
  }

  @Override
  public void close() {
    context.close();
  }
}
