package io.github.namedlock.internal.http;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;

/** It has no order, so Spring MVC asks it last, after all of the application's handlers. */
public final class MvcAnswers implements HandlerExceptionResolver {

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
