package io.github.namedlock.internal.http;

import org.springframework.core.Ordered;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebExceptionHandler;
import reactor.core.publisher.Mono;

/** Gets what no {@code @ExceptionHandler} has taken, just before Boot would answer with 500. */
public final class WebFluxAnswers implements WebExceptionHandler, Ordered {

  /**
   * That of Boot's handler. Handlers of one order are asked as they were defined: the
   * application's, this one, and then Boot's.
   */
  private static final int ORDER = -1;

  @Override
  public int getOrder() {
    return ORDER;
  }

  @Override
  public Mono<Void> handle(ServerWebExchange exchange, Throwable exception) {
    Problem problem = Problem.of(exception);
    ServerHttpResponse response = exchange.getResponse();
    if (problem == null || response.isCommitted()) {
      return Mono.error(exception);
    }
    problem.log(exception);
    byte[] json = problem.json();
    response.setStatusCode(problem.status);
    response.getHeaders().clearContentHeaders();
    response.getHeaders().setContentType(MediaType.APPLICATION_PROBLEM_JSON);
    return response.writeWith(Mono.just(response.bufferFactory().wrap(json)));
  }
}
