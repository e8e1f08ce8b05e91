package io.github.namedlock.internal.page;

import static java.util.Objects.requireNonNullElse;

import java.util.Map;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * With Spring Security, a GET of {@code /actuator/namedjobs} gives the header that its CSRF
 * protection wants on a POST, or none if that is off. A page of another site cannot read it.
 */
public final class CsrfTokens {
  private static final ScriptReply NO_HEADER = new ScriptReply(Map.of(), null);

  private CsrfTokens() {}

  /** For Spring MVC. */
  @EndpointWebExtension(endpoint = NamedJobsEndpoint.class)
  public static final class Servlet {
    @ReadOperation
    public Object header() {
      Object attribute =
          RequestContextHolder.currentRequestAttributes()
              .getAttribute(CsrfToken.class.getName(), RequestAttributes.SCOPE_REQUEST);
      return attribute instanceof CsrfToken token
          ? new ScriptReply(Map.of(token.getHeaderName(), token.getToken()), null)
          : NO_HEADER;
    }
  }

  /** For WebFlux, where Spring Security puts the exchange into Reactor's context. */
  @EndpointWebExtension(endpoint = NamedJobsEndpoint.class)
  public static final class Reactive {
    @ReadOperation
    public Mono<?> header() {
      return Mono.deferContextual(
              context ->
                  Mono.justOrEmpty(context.<ServerWebExchange>getOrEmpty(ServerWebExchange.class)))
          .flatMap(Reactive::token)
          .map(token -> new ScriptReply(Map.of(token.getHeaderName(), token.getToken()), null))
          .defaultIfEmpty(NO_HEADER);
    }

    private static Mono<org.springframework.security.web.server.csrf.CsrfToken> token(
        ServerWebExchange exchange) {
      return requireNonNullElse(
          exchange.getAttribute(
              org.springframework.security.web.server.csrf.CsrfToken.class.getName()),
          Mono.empty());
    }
  }
}
