package io.github.namedlock.internal.page;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockUnavailableException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/**
 * What the page's script gets for any request. Actuator's own mapper writes it, so that no JSON
 * setting of the application's changes its shape.
 *
 * @param problem why there is no value, in a sentence for the reader
 */
record ScriptReply(@Nullable Object value, @Nullable String problem)
    implements OperationResponseBody {
  private static final int CONFLICT = 409;

  static WebEndpointResponse<ScriptReply> to(Supplier<@Nullable Object> request) {
    try {
      return new WebEndpointResponse<>(new ScriptReply(request.get(), null));
    } catch (IllegalArgumentException e) {
      return refusal(e, WebEndpointResponse.STATUS_BAD_REQUEST);
    } catch (NamedLockUnavailableException e) {
      return refusal(e, WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE);
    } catch (NamedLockException e) {
      return refusal(e, CONFLICT);
    }
  }

  private static WebEndpointResponse<ScriptReply> refusal(RuntimeException cause, int status) {
    return new WebEndpointResponse<>(new ScriptReply(null, cause.getMessage()), status);
  }
}
