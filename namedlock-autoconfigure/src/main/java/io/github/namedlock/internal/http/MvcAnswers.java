package io.github.namedlock.internal.http;

import io.github.namedlock.NamedLockException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.web.ErrorResponse;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;
import org.springframework.web.servlet.mvc.support.DefaultHandlerExceptionResolver;
import org.springframework.web.util.DisconnectedClientHelper;

/** It has no order, so Spring MVC asks it last, after all of the application's handlers. */
public final class MvcAnswers implements HandlerExceptionResolver, WebMvcConfigurer {

  /**
   * Spring's default resolver takes any exception whose cause is a broken socket for a client that
   * has gone, and Spring 6 then leaves the status at 200. Ours was the database's socket.
   */
  @Override
  public void extendHandlerExceptionResolvers(List<HandlerExceptionResolver> resolvers) {
    resolvers.replaceAll(
        resolver ->
            resolver instanceof DefaultHandlerExceptionResolver
                ? (request, response, handler, exception) ->
                    isMistakenForAGoneClient(exception)
                        ? null
                        : resolver.resolveException(request, response, handler, exception)
                : resolver);
  }

  private static boolean isMistakenForAGoneClient(Exception exception) {
    return !(exception instanceof ErrorResponse)
        && DisconnectedClientHelper.isClientDisconnectedException(exception)
        && Stream.<Throwable>iterate(exception, Objects::nonNull, Throwable::getCause)
            .anyMatch(NamedLockException.class::isInstance);
  }

  @Override
  public @Nullable ModelAndView resolveException(
      HttpServletRequest request,
      HttpServletResponse response,
      @Nullable Object handler,
      Exception exception) {
    Problem problem = Problem.of(exception);
    if (problem == null || response.isCommitted()) {
      return null;
    }
    problem.log(exception);
    byte[] json = problem.json();
    response.setStatus(problem.status.value());
    response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
    response.setContentLength(json.length);
    try {
      response.getOutputStream().write(json);
    } catch (IOException | IllegalStateException unwritable) {
      // The client has gone, or the handler had begun to write text. The exception goes its way.
      return null;
    }
    return new ModelAndView();
  }
}
