package io.github.namedlock.autoconfigure;

import io.github.namedlock.NamedJobs;
import io.github.namedlock.internal.observe.NamedLocksEndpoint;
import io.github.namedlock.internal.page.CsrfTokens;
import io.github.namedlock.internal.page.NamedJobsEndpoint;
import io.github.namedlock.internal.page.StatusPage;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.LazyInitializationExcludeFilter;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.autoconfigure.endpoint.expose.EndpointExposure;
import org.springframework.boot.actuate.endpoint.web.WebEndpointsSupplier;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigureOrder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;

/**
 * The status page and the endpoint behind its buttons, each only where Actuator exposes it. It must
 * come last too, or it would pull the extras forward.
 */
@AutoConfiguration(after = NamedLockExtrasAutoConfiguration.class)
@AutoConfigureOrder(Ordered.LOWEST_PRECEDENCE)
@ConditionalOnBean(Node.class)
@ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
@ConditionalOnWebApplication
public class NamedLockPageAutoConfiguration {

  @Bean
  @ConditionalOnAvailableEndpoint(exposure = EndpointExposure.WEB)
  StatusPage namedLockStatusPage(
      NamedLocksEndpoint endpoint, Node node, ObjectProvider<WebEndpointsSupplier> exposed) {
    return new StatusPage(
        endpoint, node.locker, node.jobs, () -> exposed.getObject().getEndpoints());
  }

  /** The page remembers runs from before anyone opens it. */
  @Bean
  static LazyInitializationExcludeFilter namedLockEagerStatusPage() {
    return LazyInitializationExcludeFilter.forBeanTypes(StatusPage.class);
  }

  @Bean
  @ConditionalOnAvailableEndpoint(exposure = EndpointExposure.WEB)
  NamedJobsEndpoint namedJobsEndpoint(NamedJobs jobs) {
    return new NamedJobsEndpoint(jobs);
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.security.web.csrf.CsrfToken")
  @ConditionalOnAvailableEndpoint(
      endpoint = NamedJobsEndpoint.class,
      exposure = EndpointExposure.WEB)
  static class Csrf {
    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    CsrfTokens.Servlet namedJobsServletCsrfToken() {
      return new CsrfTokens.Servlet();
    }

    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    CsrfTokens.Reactive namedJobsReactiveCsrfToken() {
      return new CsrfTokens.Reactive();
    }
  }
}
