package io.github.namedlock.web;

import static io.github.namedlock.web.WebNode.BUTTONS;
import static io.github.namedlock.web.WebNode.EXPOSED;
import static io.github.namedlock.web.WebNode.GUARDED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import io.github.namedlock.web.WebNode.Stack;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Who gets the page, and who may press its buttons. */
@Tag("any-server")
class EndpointAccessTest extends WebTest {
  private static final String PAGE = "/actuator/namedlocks";
  private static final String JOBS = "/actuator/namedjobs";
  private static final String BROWSER =
      "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/webp,*/*;q=0.8";
  private static final String JSON = "Content-Type: application/json";
  private static final String ADA =
      "Authorization: Basic " + Base64.getEncoder().encodeToString("ada:secret".getBytes(UTF_8));
  private static final String RUN_MAIL = "{\"job\":\"mail\",\"action\":\"run\"}";

  private final AtomicInteger runs = new AtomicInteger();

  private WebNode withJob(String... settings) {
    WebNode node = node(settings);
    node.jobs().schedule("mail", RARELY, runs::incrementAndGet);
    return node;
  }

  private static List<Object> controls(WebNode node, String page) {
    return JsonPath.read(node.get(page + "?page=1").body(), "$..controls.path");
  }

  @Test
  void nothingIsThereUnlessItIsExposed() {
    WebNode node = node(BUTTONS);
    assertThat(node.get(PAGE, BROWSER).statusCode()).isEqualTo(404);
    assertThat(node.post(JOBS, RUN_MAIL, JSON).statusCode()).isEqualTo(404);
  }

  @ParameterizedTest
  @ValueSource(strings = {"unrelated=true", "management.endpoint.namedjobs.access=read-only"})
  void exposingEverythingDoesNotTurnTheButtonsOn(String setting) {
    WebNode node = withJob("management.endpoints.web.exposure.include=*", setting);
    assertThat(controls(node, PAGE)).isEmpty();
    assertThat(node.post(JOBS, RUN_MAIL, JSON).statusCode()).isIn(404, 405);
    assertThat(runs).hasValue(0);
  }

  @ParameterizedTest
  @CsvSource({"SERVLET, false", "SERVLET, true", "REACTIVE, false", "REACTIVE, true"})
  void behindSpringSecurityAUserGetsThePageAndNeedsATokenToPress(Stack stack, boolean ownPort) {
    WebNode node =
        ownPort
            ? withJob(
                stack.setting(),
                EXPOSED,
                BUTTONS,
                GUARDED,
                "management.server.port=0",
                "management.server.address=127.0.0.1")
            : withJob(stack.setting(), EXPOSED, BUTTONS, GUARDED);
    assertThat(node.url("/actuator").startsWith(node.url("/"))).isNotEqualTo(ownPort);

    assertThat(node.get(PAGE, "Accept: application/json").statusCode()).isEqualTo(401);
    assertThat(node.get(PAGE, BROWSER).statusCode()).isEqualTo(302);
    HttpResponse<String> page = node.get(PAGE, BROWSER, ADA);
    assertThat(page.headers().firstValue("Content-Type")).contains("text/html;charset=UTF-8");
    assertThat(page.body())
        .contains("default-src 'none'", "✓")
        .doesNotContain("unsafe-", "http:", "https:");
    for (String accept : List.of("Other: none", "Accept: */*", "Accept: application/json")) {
      assertThat(JsonPath.<List<String>>read(node.get(PAGE, accept, ADA).body(), "$.jobs[*].name"))
          .containsExactly("mail");
    }

    assertThat(node.post(JOBS, RUN_MAIL, JSON, ADA).statusCode()).isIn(401, 403);
    assertThat(runs).hasValue(0);
    Map<String, String> header = JsonPath.read(node.get(JOBS, ADA).body(), "$.value");
    String token = "X-CSRF-TOKEN: " + header.get("X-CSRF-TOKEN");
    assertThat(node.post(JOBS, RUN_MAIL, JSON, ADA, token).statusCode()).isEqualTo(200);
    eventually(() -> assertThat(runs).hasValue(1));
  }

  /** These are the requests that a browser lets another site send without asking the server. */
  @ParameterizedTest
  @EnumSource
  void withoutCsrfProtectionNoFormCanPressAButton(Stack stack) {
    WebNode node = withJob(stack.setting(), EXPOSED, BUTTONS);
    String withQuery = JOBS + "?job=mail&action=run";
    for (String header :
        List.of(
            "Other: none",
            "Content-Type: text/plain",
            "Content-Type: text/plain; application/json",
            "Content-Type: application/x-www-form-urlencoded",
            "Content-Type: multipart/form-data; boundary=x")) {
      for (String body : List.of("", RUN_MAIL, "job=mail&action=run")) {
        assertThat(node.post(withQuery, body, header).statusCode())
            .as("%s with %s", header, body)
            .isGreaterThanOrEqualTo(400);
      }
    }
    node.get(withQuery);
    assertThat(runs).hasValue(0);

    assertThat(node.post(JOBS, RUN_MAIL, JSON).statusCode()).isEqualTo(200);
    eventually(() -> assertThat(runs).hasValue(1));
  }

  @Test
  void aBadRequestIsToldWhatIsWrong() {
    WebNode node =
        withJob(EXPOSED, BUTTONS, "management.endpoints.web.path-mapping.namedlocks=a/b");
    assertThat(controls(node, "/actuator/a/b")).containsExactly("../namedjobs");

    HttpResponse<String> unknown = node.post(JOBS, RUN_MAIL.replace("mail", "post"), JSON);
    assertThat(unknown.statusCode()).isEqualTo(400);
    assertThat(unknown.body()).contains("no job 'post'", "'mail'");
    HttpResponse<String> pause = node.post(JOBS, RUN_MAIL.replace("run", "pause"), JSON);
    assertThat(pause.statusCode()).isEqualTo(409);
    assertThat(pause.body()).contains("namedlock.tables");
    assertThat(node.post(JOBS, RUN_MAIL.replace("run", "stop"), JSON).statusCode()).isEqualTo(400);
    assertThat(node.get("/actuator/a/b?lock=" + "x".repeat(4097)).statusCode()).isEqualTo(400);
  }
}
