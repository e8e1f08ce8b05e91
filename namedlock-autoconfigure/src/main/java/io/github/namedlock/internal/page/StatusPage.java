package io.github.namedlock.internal.page;

import static java.util.Objects.requireNonNullElse;

import io.github.namedlock.internal.jobs.JobRegistry;
import io.github.namedlock.internal.observe.NamedLocksEndpoint;
import io.github.namedlock.internal.tx.Locker;
import java.time.Instant;
import java.util.Collection;
import java.util.function.Supplier;
import org.springframework.aot.hint.annotation.RegisterReflectionForBinding;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.web.ExposableWebEndpoint;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;
import org.springframework.lang.Nullable;
import org.springframework.util.StringUtils;

/**
 * {@code /actuator/namedlocks} over HTTP: the page for a browser, and JSON for everything else.
 * Boot 3 takes a parameter for optional by Spring's {@code Nullable}, and not by JSpecify's.
 */
@EndpointWebExtension(endpoint = NamedLocksEndpoint.class)
@RegisterReflectionForBinding({ScriptReply.class, Status.class, OpenedRun.class})
public final class StatusPage {
  private final String html = PageHtml.assemble();
  private final NamedLocksEndpoint endpoint;
  private final StatusReader reader;
  private final Supplier<Collection<ExposableWebEndpoint>> exposed;

  public StatusPage(
      NamedLocksEndpoint endpoint,
      Locker locker,
      JobRegistry jobs,
      Supplier<Collection<ExposableWebEndpoint>> exposed) {
    this.endpoint = endpoint;
    this.exposed = exposed;
    reader = new StatusReader(locker, jobs);
  }

  @ReadOperation(produces = "text/html;charset=UTF-8")
  public String html() {
    return html;
  }

  /**
   * The endpoint's summary, or with parameters one of the script's three questions. They cannot
   * have paths of their own, because every path below this one is a lock's name.
   */
  @ReadOperation
  public Object json(
      @Nullable Integer page,
      @Nullable String filter,
      @Nullable JobList.Show show,
      @Nullable String job,
      @Nullable Instant due,
      @Nullable Boolean manual,
      @Nullable String lock) {
    if (page != null) {
      String text = requireNonNullElse(filter, "");
      return ScriptReply.to(
          () -> reader.status(text, requireNonNullElse(show, JobList.Show.ALL), page, controls()));
    }
    if (job != null && due != null) {
      return ScriptReply.to(() -> reader.open(job, due, Boolean.TRUE.equals(manual)));
    }
    return lock != null ? ScriptReply.to(() -> endpoint.holders(lock)) : endpoint.summary();
  }

  /** Actuator leaves out the endpoints that are not exposed, and the operations that are off. */
  @Nullable
  private Status.Controls controls() {
    ExposableWebEndpoint buttons = find(NamedJobsEndpoint.ID);
    ExposableWebEndpoint own = find(NamedLocksEndpoint.ID);
    if (buttons == null || own == null || !has(buttons, OperationType.WRITE)) {
      return null;
    }
    String up = "../".repeat(StringUtils.countOccurrencesOf(own.getRootPath(), "/"));
    return new Status.Controls(up + buttons.getRootPath(), has(buttons, OperationType.READ));
  }

  @Nullable
  private ExposableWebEndpoint find(String id) {
    return exposed.get().stream()
        .filter(each -> each.getEndpointId().equals(EndpointId.of(id)))
        .findAny()
        .orElse(null);
  }

  private static boolean has(ExposableWebEndpoint endpoint, OperationType type) {
    return endpoint.getOperations().stream().anyMatch(operation -> operation.getType() == type);
  }
}
