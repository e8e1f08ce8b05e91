package io.github.namedlock.web;

import static org.springframework.security.config.Customizer.withDefaults;

import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLocks;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.csrf.CookieCsrfTokenRepository;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.security.web.csrf.CsrfTokenRequestHandler;
import org.springframework.security.web.csrf.XorCsrfTokenRequestAttributeHandler;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.util.matcher.ServerWebExchangeMatchers;

/** A whole Boot web application on loopback, and a client for it that keeps cookies. */
final class WebNode implements AutoCloseable {
  static final String EXPOSED = "management.endpoints.web.exposure.include=namedlocks,namedjobs";
  static final String BUTTONS = "management.endpoint.namedjobs.access=unrestricted";
  static final String TABLES = "namedlock.tables=create";

  /** Has every request need the user {@code ada} with the password {@code secret}. */
  static final String GUARDED = "test.guarded=true";

  private static final String TOMCAT = "org.springframework.boot.tomcat.autoconfigure.";

  /** Not the icon, as a browser's request for it could meet the change of session at sign-in. */
  private static final String[] GUARDED_PATHS = {"/actuator/**", "/login"};

  enum Stack {
    SERVLET,
    REACTIVE;

    String setting() {
      return "spring.main.web-application-type=" + this;
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableScheduling
  static class Application {
    @Value("${test.guarded:false}")
    boolean guarded;

    @Value("${test.csrf-cookie:false}")
    boolean csrfCookie;

    /** With Netty's global threads, the first node to close would stop all others. */
    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    ReactorResourceFactory ownNettyThreads() {
      ReactorResourceFactory resources = new ReactorResourceFactory();
      resources.setUseGlobalResources(false);
      resources.setShutdownQuietPeriod(Duration.ZERO);
      return resources;
    }

    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    SecurityFilterChain servletSecurity(HttpSecurity http) throws Exception {
      if (!guarded) {
        return http.csrf(csrf -> csrf.disable()).headers(headers -> headers.disable()).build();
      }
      if (csrfCookie) {
        http.csrf(
            csrf ->
                csrf.csrfTokenRepository(CookieCsrfTokenRepository.withHttpOnlyFalse())
                    .csrfTokenRequestHandler(new SinglePageAppTokens()));
      }
      return http.securityMatcher(GUARDED_PATHS)
          .authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
          .httpBasic(withDefaults())
          .formLogin(withDefaults())
          .build();
    }

    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    SecurityWebFilterChain reactiveSecurity(ServerHttpSecurity http) {
      if (!guarded) {
        return http.csrf(csrf -> csrf.disable()).build();
      }
      return http.securityMatcher(ServerWebExchangeMatchers.pathMatchers(GUARDED_PATHS))
          .authorizeExchange(requests -> requests.anyExchange().authenticated())
          .httpBasic(withDefaults())
          .formLogin(withDefaults())
          .build();
    }
  }

  /** Hands out a masked token for forms, but wants the cookie's plain one in a header. */
  static final class SinglePageAppTokens implements CsrfTokenRequestHandler {
    private final CsrfTokenRequestHandler masked = new XorCsrfTokenRequestAttributeHandler();

    @Override
    public void handle(
        HttpServletRequest request, HttpServletResponse response, Supplier<CsrfToken> token) {
      masked.handle(request, response, token);
    }

    @Override
    public String resolveCsrfTokenValue(HttpServletRequest request, CsrfToken token) {
      String header = request.getHeader(token.getHeaderName());
      return header != null ? header : masked.resolveCsrfTokenValue(request, token);
    }
  }

  final ConfigurableApplicationContext context;
  private final HttpClient client =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .cookieHandler(new CookieManager())
          .build();

  WebNode(List<String> settings, Class<?>... beans) {
    context =
        new SpringApplicationBuilder(Application.class)
            .sources(beans)
            .registerShutdownHook(false)
            .properties(
                "server.address=127.0.0.1",
                "server.port=0",
                // Both servers are on the class path, and Boot 4 would set up each for WebFlux.
                "spring.autoconfigure.exclude="
                    + TOMCAT
                    + "reactive.TomcatReactiveWebServerAutoConfiguration,"
                    + TOMCAT
                    + "actuate.web.server.TomcatReactiveManagementContextAutoConfiguration",
                "server.shutdown=immediate",
                "spring.main.banner-mode=off",
                "spring.datasource.hikari.minimum-idle=0",
                "spring.lifecycle.timeout-per-shutdown-phase=2s",
                "spring.task.scheduling.pool.size=4",
                "spring.security.user.name=ada",
                "spring.security.user.password=secret")
            .properties(settings.toArray(String[]::new))
            .run();
  }

  NamedLocks locks() {
    return context.getBean(NamedLocks.class);
  }

  NamedJobs jobs() {
    return context.getBean(NamedJobs.class);
  }

  String url(String path) {
    boolean actuator = path.startsWith("/actuator");
    return "http://127.0.0.1:"
        + context
            .getEnvironment()
            .getProperty(actuator ? "local.management.port" : "local.server.port")
        + path;
  }

  HttpResponse<String> get(String path, String... headers) {
    return send(HttpRequest.newBuilder(URI.create(url(path))), headers);
  }

  HttpResponse<String> post(String path, String body, String... headers) {
    return send(
        HttpRequest.newBuilder(URI.create(url(path)))
            .POST(HttpRequest.BodyPublishers.ofString(body)),
        headers);
  }

  /** Headers are written as {@code Name: value}. */
  private HttpResponse<String> send(HttpRequest.Builder request, String... headers) {
    for (String header : headers) {
      String[] parts = header.split(": ", 2);
      request.header(parts[0], parts[1]);
    }
    return client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString()).join();
  }

  @Override
  public void close() {
    context.close();
  }
}
