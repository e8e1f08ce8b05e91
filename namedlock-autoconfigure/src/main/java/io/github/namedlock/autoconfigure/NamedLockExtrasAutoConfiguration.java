package io.github.namedlock.autoconfigure;

import io.github.namedlock.NamedLocks;
import io.github.namedlock.integration.NamedLockRegistry;
import io.github.namedlock.internal.observe.LockHealth;
import io.github.namedlock.internal.observe.LockMetrics;
import io.github.namedlock.internal.observe.NamedLocksEndpoint;
import io.micrometer.core.instrument.binder.MeterBinder;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigureOrder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.integration.support.locks.LockRegistry;

/**
 * The parts that need an optional library. It comes last, so that any other {@code LockRegistry}
 * wins.
 */
@AutoConfiguration(after = NamedLockAutoConfiguration.class)
@AutoConfigureOrder(Ordered.LOWEST_PRECEDENCE)
@ConditionalOnBean(Node.class)
public class NamedLockExtrasAutoConfiguration {
  private static final String HEALTH_ENABLED =
      "${management.health.namedlock.enabled:${management.health.defaults.enabled:true}}";

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterBinder.class)
  static class Meters {
    @Bean
    MeterBinder namedLockMetrics(ObjectProvider<Node> node) {
      return registry -> LockMetrics.bind(registry, node.getObject().locker, node.getObject().jobs);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
  static class Endpoints {
    @Bean
    @ConditionalOnMissingBean
    @ConditionalOnAvailableEndpoint
    NamedLocksEndpoint namedLocksEndpoint(Node node) {
      return new NamedLocksEndpoint(node.locker, node.jobs);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
  @ConditionalOnExpression(HEALTH_ENABLED)
  static class Boot3Health {
    @Bean
    @ConditionalOnMissingBean(name = "namedlockHealthIndicator")
    org.springframework.boot.actuate.health.HealthIndicator namedlockHealthIndicator(Node node) {
      return () -> {
        LockHealth health = LockHealth.of(node.engine.client());
        return org.springframework.boot.actuate.health.Health.status(health.status())
            .withDetails(health.details())
            .build();
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
  @ConditionalOnExpression(HEALTH_ENABLED)
  static class Boot4Health {
    @Bean
    @ConditionalOnMissingBean(name = "namedlockHealthIndicator")
    org.springframework.boot.health.contributor.HealthIndicator namedlockHealthIndicator(
        Node node) {
      return () -> {
        LockHealth health = LockHealth.of(node.engine.client());
        return org.springframework.boot.health.contributor.Health.status(health.status())
            .withDetails(health.details())
            .build();
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(LockRegistry.class)
  static class Integration {
    @Bean
    @ConditionalOnMissingBean(LockRegistry.class)
    NamedLockRegistry namedLockRegistry(NamedLocks locks) {
      return new NamedLockRegistry(locks);
    }
  }
}
