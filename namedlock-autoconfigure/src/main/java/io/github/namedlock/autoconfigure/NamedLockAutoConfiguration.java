package io.github.namedlock.autoconfigure;

import io.github.namedlock.Leadership;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.core.LockKind;
import io.github.namedlock.internal.jobs.JobService;
import io.github.namedlock.internal.leader.Leaders;
import io.github.namedlock.internal.method.AspectConnector;
import io.github.namedlock.internal.method.CircularProxies;
import io.github.namedlock.internal.method.JobFinder;
import io.github.namedlock.internal.method.LockAdvisor;
import io.github.namedlock.internal.method.LockInterceptor;
import io.github.namedlock.internal.method.LockedMethod;
import io.github.namedlock.internal.method.LockedMethods;
import io.github.namedlock.internal.mysql.MysqlConnector;
import io.github.namedlock.internal.server.InProcessServer;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.tx.ReservedNames;
import io.github.namedlock.internal.validation.LockValidator;
import io.github.namedlock.internal.validation.RelatedContexts;
import io.micrometer.observation.ObservationRegistry;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.Map;
import java.util.Objects;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.LazyInitializationExcludeFilter;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.SearchStrategy;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/**
 * Sets up {@link MysqlNamedLock} and {@link NamedLocks}. It never backs off: that would mean
 * running unlocked.
 */
@AutoConfiguration
@Role(BeanDefinition.ROLE_INFRASTRUCTURE)
@ImportRuntimeHints(LockHints.class)
public class NamedLockAutoConfiguration {

  /** A bean whose existence says that the application's database migrations have run. */
  record AfterMigrations() {}

  @Bean(Node.BEAN_NAME)
  Node namedLockNode(
      ConfigurableListableBeanFactory beans,
      Environment environment,
      TransactionInstaller transactions) {
    NamedLockProperties properties = NamedLockProperties.from(environment);
    String prefix = properties.strippedPrefix();
    LockConnection.Factory sessions =
        properties.mode() == NamedLockProperties.Mode.IN_PROCESS
            ? () -> InProcessServer.JVM.open(Objects.toString(prefix, ""))
            : new MysqlConnector(
                LockDataSources.connections(
                    beans, environment, properties.datasource().overrides()),
                new Lease(properties.lease()),
                prefix,
                properties.singleWriter());
    Node node =
        new Node(
            properties,
            sessions,
            environment,
            transactions.tracker,
            () -> beans.getBean(AfterMigrations.class));
    transactions.activate(node, beans);
    return node;
  }

  @Bean
  @ConditionalOnMissingBean
  NamedLocks namedLocks(Node node) {
    return node.locker;
  }

  @Bean
  @ConditionalOnMissingBean(value = NamedJobs.class, search = SearchStrategy.CURRENT)
  JobService namedJobs(ConfigurableListableBeanFactory beans, Node node, JobFinder annotated) {
    return new JobService(beans, node.jobs, node.locker, annotated::jobs);
  }

  /** Asking for this bean has Flyway or Liquibase run first. Only a node with tables does. */
  @Bean
  @Lazy
  @DependsOnDatabaseInitialization
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static AfterMigrations namedLockAfterMigrations() {
    return new AfterMigrations();
  }

  @Bean
  SmartInitializingSingleton namedLockTablesCheck(Node node) {
    return node::checkTables;
  }

  @Bean
  Leaders namedLockLeaders(Node node) {
    return node.locker.leaders();
  }

  /** Nothing needs to inject such a bean, and a lazy one would never stand. */
  @Bean
  static LazyInitializationExcludeFilter namedLockEagerLeaderships() {
    return LazyInitializationExcludeFilter.forBeanTypes(Leadership.class);
  }

  /** Runs late, so that listeners and observation handlers may use locks themselves. */
  @Bean
  SmartInitializingSingleton namedLockListeners(
      Node node,
      ObjectProvider<NamedLockListener> listeners,
      ObjectProvider<ObservationRegistry> observations) {
    return () -> {
      listeners.orderedStream().forEach(node.engine.events()::add);
      observations.ifUnique(node.locker::observeWith);
    };
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static TransactionInstaller namedLockTransactionInstaller() {
    return new TransactionInstaller();
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static ReactiveFenceInstaller namedLockReactiveFenceInstaller(
      ConfigurableListableBeanFactory beans,
      LockedMethods methods,
      TransactionInstaller transactions) {
    return new ReactiveFenceInstaller(beans, methods, transactions::fence);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static SnapshotSimulationInstaller namedLockSnapshotSimulationInstaller(Environment environment) {
    return new SnapshotSimulationInstaller(environment);
  }

  @Bean(LockedMethods.BEAN_NAME)
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static LockedMethods namedLockMethods(
      ConfigurableListableBeanFactory beans, Environment environment) {
    return new LockedMethods(beans, environment);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static LockInterceptor namedLockInterceptor(
      ConfigurableListableBeanFactory beans, LockedMethods methods) {
    return new LockInterceptor(methods, SingletonSupplier.of(() -> node(beans).locker)::obtain);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static LockAdvisor namedLockAdvisor(LockInterceptor interceptor) {
    return new LockAdvisor(interceptor);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static AspectConnector namedLockAspectConnector(LockInterceptor interceptor) {
    return new AspectConnector(interceptor);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static CircularProxies namedLockCircularProxies(
      ConfigurableListableBeanFactory beans, LockedMethods methods) {
    return new CircularProxies(beans, methods);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static RelatedContexts namedLockRelatedContexts() {
    return new RelatedContexts();
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static JobFinder namedLockJobFinder(ConfigurableListableBeanFactory beans) {
    return new JobFinder(beans, () -> node(beans).jobs);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static LockValidator namedLockValidator(
      ConfigurableListableBeanFactory beans,
      LockedMethods methods,
      ReactiveFenceInstaller reactiveFences) {
    return new LockValidator(
        beans,
        methods,
        new LockValidator.Observer() {
          @Override
          public void beanCreated(String name, Object target, Collection<LockedMethod> locked) {
            reactiveFences.beanCreated(name, locked);
            beans.registerDependentBean(Node.BEAN_NAME, name);
            beans.getBean(JobFinder.class).add(name, target, locked);
          }

          @Override
          public void locksInUse(
              Method example, Map<ReservedNames.PlainName, LockKind> plainNames) {
            node(beans).locker.reserveAnnotated(plainNames);
            node(beans).checkServer(example);
          }
        });
  }

  private static Node node(BeanFactory beans) {
    return beans.getBean(Node.BEAN_NAME, Node.class);
  }
}
