package io.github.namedlock.autoconfigure;

import io.github.namedlock.internal.http.GoneClientCorrection;
import io.github.namedlock.internal.http.MvcAnswers;
import io.github.namedlock.internal.http.WebFluxAnswers;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.servlet.HandlerExceptionResolver;

/**
 * Answers an uncaught lock exception with 409 or 503. It comes before WebFlux's default error
 * handler, whose package differs between Boot 3 and 4.
 */
@AutoConfiguration(
    beforeName = {
      "org.springframework.boot.autoconfigure.web.reactive.error.ErrorWebFluxAutoConfiguration",
      "org.springframework.boot.webflux.autoconfigure.error.ErrorWebFluxAutoConfiguration"
    })
public class NamedLockHttpAutoConfiguration {

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  @ConditionalOnClass(HandlerExceptionResolver.class)
  static class Mvc {
    @Bean
    MvcAnswers namedLockMvcAnswers() {
      return new MvcAnswers();
    }

    @Bean
    static GoneClientCorrection namedLockGoneClientCorrection() {
      return new GoneClientCorrection();
    }
  }

  /** An application that replaces Boot's error handler answers every exception itself. */
  @Configuration(proxyBeanMethods = false)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
  @ConditionalOnMissingBean(
      type = {
        "org.springframework.boot.web.reactive.error.ErrorWebExceptionHandler",
        "org.springframework.boot.webflux.error.ErrorWebExceptionHandler"
      })
  static class WebFlux {
    @Bean
    WebFluxAnswers namedLockWebFluxAnswers() {
      return new WebFluxAnswers();
    }
  }
}
