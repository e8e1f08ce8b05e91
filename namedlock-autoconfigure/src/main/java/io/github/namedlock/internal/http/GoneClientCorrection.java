package io.github.namedlock.internal.http;

import io.github.namedlock.NamedLockException;
import java.util.Objects;
import java.util.stream.Stream;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.web.ErrorResponse;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.handler.HandlerExceptionResolverComposite;
import org.springframework.web.servlet.mvc.support.DefaultHandlerExceptionResolver;
import org.springframework.web.util.DisconnectedClientHelper;

/**
 * Spring MVC's default resolver takes any exception whose cause is a broken socket for a client
 * that has gone, and Spring 6 then leaves the status at 200. This keeps a lock's exception from it,
 * because that socket was the database's.
 */
public final class GoneClientCorrection implements BeanPostProcessor {

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof HandlerExceptionResolverComposite all) {
      all.setExceptionResolvers(
          all.getExceptionResolvers().stream().map(GoneClientCorrection::corrected).toList());
    }
    return bean;
  }

  private static HandlerExceptionResolver corrected(HandlerExceptionResolver resolver) {
    if (!(resolver instanceof DefaultHandlerExceptionResolver)) {
      return resolver;
    }
    return (request, response, handler, exception) ->
        isMistakenForAGoneClient(exception)
            ? null
            : resolver.resolveException(request, response, handler, exception);
  }

  private static boolean isMistakenForAGoneClient(Exception exception) {
    return !(exception instanceof ErrorResponse)
        && DisconnectedClientHelper.isClientDisconnectedException(exception)
        && Stream.<Throwable>iterate(exception, Objects::nonNull, Throwable::getCause)
            .anyMatch(NamedLockException.class::isInstance);
  }
}
